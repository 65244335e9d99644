id: debt_prompt
version: 1
description: The prefix leads the model's instructions on both engines. Rules alone set amounts.
system_prefix: ""
