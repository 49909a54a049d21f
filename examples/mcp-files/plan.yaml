# yaml-language-server: $schema=../../schemas/plan.schema.json
goal: File the inbox as moves.csv says
steps:
  - id: moves
    tool: fs_read_text_file
    args: { path: inbox/moves.csv }
  - id: move
    tool: fs_move_file
    forEach: steps.moves.content.trim().split("\n").map(line, line.split(","))
    envelope:
      source: { from: "item[0]", pathUnder: inbox }
      destination: { from: "item[1]", pathUnder: archive }
    limits: { calls: 10 }
