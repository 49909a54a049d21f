import { join } from "node:path";
import { defineConfig } from "asplanned";
import { shopTools } from "./shop.mjs";

const folder = process.env.SHOP_FOLDER ?? join(import.meta.dirname, ".asplanned");

export default defineConfig({
  tools: shopTools(folder),
  capabilities: ["orders.read", "payments.write", "mail.send"],
  store: join(folder, "store.db"),
});
