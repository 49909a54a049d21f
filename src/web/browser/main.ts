import { pageBatches } from "./batches.js";
import { handleDecisions } from "./decisions.js";
import { handleKeys } from "./keyboard.js";
import { stayLive } from "./live.js";
import { keepToken } from "./token.js";

keepToken();
handleDecisions();
handleKeys();
pageBatches();
stayLive();
