import { testHalf } from "./suite.js";

testHalf(1);
