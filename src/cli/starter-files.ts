/** What `init` writes. YAML imports nothing, so it works however the package was installed. */

export const WORKSPACE = "workspace";

export const STARTER_CONFIG = `
# File tools, confined to one folder. Reads never ask. Write and move can be undone, so they do not ask either.
files:
  root: ${WORKSPACE}
  tools:
    delete: irreversible # always needs a person

# All that an agent may use. A tool that you add stays out of reach until its name or capability is listed.
capabilities:
  - files_list
  - files_read
  - files_write
  - files_move
  - files_delete

# A command becomes a tool like this. MCP servers go under mcpServers.
# tools:
#   - name: service_restart
#     description: Restart a service
#     reversibility: irreversible
#     input:
#       type: object
#       properties: { service: { type: string } }
#       required: [service]
#     command: [systemctl, restart, "{service}"]

# asplanned plan "GOAL" needs a model: set OPENAI_API_KEY, and ASPLANNED_MODEL or OPENAI_BASE_URL to choose one.
`;

export const STARTER_PLAN = `
goal: Publish a greeting, and delete its draft
params:
  name: { type: string, default: world }
steps:
  - id: look
    tool: files_list
  - id: draft
    tool: files_write
    args: { path: drafts/hello.txt, content: Hello }
  - id: publish
    tool: files_write
    args: { path: hello.txt }
    envelope: # how far an argument may vary
      content: { from: "'Hello, ' + params.name + '!'", maxLength: 80 }
  - id: tidy
    why: The draft is no longer needed
    tool: files_delete
    args: { path: drafts/hello.txt }
`;

export const STARTER_SCOPE = `
# A standing approval: once it is signed, plans that fit it run without asking.
scope: greetings
purpose: Write greetings and delete drafts
expires: 7d
allow:
  - tool: files_write
    envelope:
      path: { in: [drafts/hello.txt, hello.txt] }
      content: { maxLength: 80 }
    limits: { calls: 10, per: 1d }
  - tool: files_delete
    envelope:
      path: { pathUnder: drafts }
    limits: { calls: 5, per: 1d }
`;
