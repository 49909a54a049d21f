// Opens orchestrators, keeps them from one history to the next, and crashes them.
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { product, supports } from "./product.js";

export const signer = product.generateSigner();
export const TIGHT_BUDGET = 3;
/** A store in memory is replaced after so many histories, or it would grow without end. */
const REUSES = 500;
const NO_SUCH_PROCESS = 2 ** 31 - 2;

export class Host<World = unknown> {
  now = Date.UTC(2030, 0, 1);
  orchestrator;
  private world!: World;
  private retries = false;
  private readonly root = mkdtempSync(join(tmpdir(), "asplanned-simulation-"));
  private readonly kept = new Map();
  private uses = 0;
  private folders: string[] = [];

  constructor(private readonly toolsFor: (world: () => World) => object[]) {}

  async begin({ faults, retries = false }: { faults: { kind: string }[]; retries?: boolean }, world: World) {
    [this.world, this.retries] = [world, retries];
    if (++this.uses % REUSES === 0) await this.closeKept();
    if (faults.some(({ kind }) => kind.startsWith("crash"))) {
      this.orchestrator = await this.open(join(this.newFolder(), "store.db"));
      return;
    }
    if (!this.kept.has(retries)) this.kept.set(retries, await this.open(":memory:"));
    this.orchestrator = this.kept.get(retries);
  }

  /** A killed process leaves its files as they are at that moment. What it does later never reaches this copy. */
  freezeDisk() {
    cpSync(this.folders.at(-1)!, this.newFolder(), {
      recursive: true,
      filter: (file) => !file.endsWith("-shm"),
    });
  }

  async restart() {
    await this.orchestrator.close();
    const store = join(this.folders.at(-1)!, "store.db");
    const database = new DatabaseSync(store);
    // The one thing done behind the product's back: its process has to look dead.
    database.exec(`PRAGMA synchronous = OFF; UPDATE leases SET pid = ${NO_SUCH_PROCESS}, expires_at = 0`);
    database.close();
    this.orchestrator = await this.open(store);
  }

  async end() {
    if (this.folders.length > 0) await this.orchestrator.close();
    for (const folder of this.folders.splice(0)) rmSync(folder, { recursive: true });
  }

  async close() {
    await this.closeKept();
    rmSync(this.root, { recursive: true });
  }

  private async closeKept() {
    for (const orchestrator of this.kept.values()) await orchestrator.close();
    this.kept.clear();
  }

  private newFolder() {
    this.folders.push(mkdtempSync(join(this.root, "store-")));
    return this.folders.at(-1)!;
  }

  private open(store: string) {
    return product.createOrchestrator({
      store,
      home: store === ":memory:" ? this.root : dirname(store),
      tools: this.toolsFor(() => this.world),
      clock: () => this.now,
      approvers: [{ name: "approver", publicKey: signer.publicKey }],
      agents: { free: {}, tight: { budget: { maxCalls: TIGHT_BUDGET } } },
      policy: [{ id: "hide", effect: "mask", fields: ["phone"] }],
      ...(supports.retryDelays ? { retryDelays: this.retries ? ["1ms"] : [] } : {}),
    });
  }
}
