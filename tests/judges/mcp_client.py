"""Drives `relay mcp` with the official SDK. The board has cards 1 to 3: done, in review, asking."""

import asyncio
import json
import os
import sys

import jsonschema
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

# Each tool, its arguments, and what its reply must contain.
CALLS = [
    ("board", {}, "In review"),
    ("inbox", {}, "awaiting_review"),
    ("search", {"words": "landed"}, "RLY-1"),
    ("card", {"ref": "RLY-3"}, "Asking"),
    ("why", {"ref": "3"}, "blocked_on_input"),
    ("runs", {"ref": "1"}, "succeeded"),
    ("logs", {"ref": "2"}, "sh test.sh"),
    ("diff", {"ref": "2"}, "b.txt"),
    ("rules", {}, "Be brief"),
    ("create", {"title": "Café ☕", "description": "Two\nlines"}, "RLY-4"),
    ("update", {"ref": "4", "tag": "menu"}, "menu"),
    ("comment", {"ref": "4", "body": "Soon"}, "Soon"),
    ("add_tasks", {"ref": "4", "tasks": [{"title": "Brew"}]}, "Brew"),
    ("update_task", {"ref": "4", "task": 2, "title": "Grind"}, "Grind"),
    ("check_task", {"ref": "4", "task": 2, "done": True}, '"done":true'),
    ("remove_task", {"ref": "4", "task": 2}, "Grind"),
    ("history", {"ref": "4"}, "Brew"),
    ("move", {"ref": "4", "stage": "code"}, '"stage":"Code"'),
    ("needs_input", {"ref": "4", "question": "Milk?"}, "needs_input"),
    ("answer", {"ref": "3", "answer": "Because"}, "working"),
    ("steer", {"ref": "3", "body": "Left"}, "restarted"),
    ("cancel", {"ref": "3"}, '"status":"ok"'),
    ("retry", {"ref": "3"}, "implement"),
    ("reject", {"ref": "2", "note": "Again"}, "Again"),
    ("rewind", {"ref": "3", "to": "start", "note": "Afresh"}, "leaves behind"),
    ("try", {"ref": "4", "agents": ["Claude", "Codex"]}, "RLY-4.2"),
    ("tries", {"ref": "4"}, "Codex"),
    ("stop_tries", {"ref": "4"}, "stopped"),
    ("archive", {"ref": "4"}, '"archived":true'),
    ("restore", {"ref": "4"}, '"archived":false'),
]
REFUSED_CALLS = [
    ("card", {"ref": "2/approve"}),
    ("update", {"ref": "2", "approved_sha": "a"}),
    ("card", {}),
    ("reject", {"ref": "2", "note": "Again", "remember": True}),
]


async def main():
    server = StdioServerParameters(command=sys.argv[1], args=["mcp"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        tools = {tool.name: tool for tool in (await session.list_tools()).tools}
        assert set(tools) == {name for name, _, _ in CALLS}, set(tools)

        for name, arguments in REFUSED_CALLS:
            result = await session.call_tool(name, arguments)
            assert result.is_error, (name, arguments)

        for name, arguments, expected in CALLS:
            jsonschema.validate(arguments, tools[name].input_schema)
            result = await session.call_tool(name, arguments)
            text = result.content[0].text
            assert not result.is_error, (name, text)
            assert expected in text, (name, text)
            assert json.loads(text), (name, text)


asyncio.run(main())
