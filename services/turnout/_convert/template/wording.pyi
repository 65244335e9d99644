from .runtime.specs import ModelSpec, OutputSpec, ToolSpec, Wording

WORDING: Wording
MODELS: dict[str, ModelSpec]
TOOLS: dict[str, ToolSpec]
OUTPUTS: dict[str, OutputSpec]
