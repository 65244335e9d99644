id: debt_prompt
version: 1
description: Its prompts are in its code, where both engines share them.
system_prefix: ""
