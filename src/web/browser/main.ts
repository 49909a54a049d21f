import { pageBatches } from "./batches.js";
import { handleDecisions } from "./decisions.js";
import { keepDraft } from "./drafts.js";
import { handleEditor } from "./editor.js";
import { handleFilters } from "./filters.js";
import { handleKeys } from "./keyboard.js";
import { stayLive } from "./live.js";
import { handleSheet } from "./sheet.js";
import { keepToken } from "./token.js";

keepToken();
handleDecisions();
handleKeys();
handleFilters();
handleSheet();
keepDraft();
handleEditor();
pageBatches();
stayLive();
