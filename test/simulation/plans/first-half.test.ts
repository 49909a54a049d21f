import { testHalf } from "./suite.js";

testHalf(0);
