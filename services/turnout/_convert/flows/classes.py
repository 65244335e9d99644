"""The Flow's class, and its base classes, as plain classes: the bodies stay and the decorators go."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from typing import Any

import libcst as cst
from pydantic import BaseModel

from turnout._convert.flows.steps import TRIGGERS, Method, Step, crewai_name, step_of
from turnout._convert.flows.usage import on_self
from turnout._convert.moving import Mover, Ref, modules
from turnout._convert.moving.rewriting import Rewriter
from turnout._convert.moving.sources import Source, find, home_of
from turnout._convert.refusals import Refusal, Refused

_CARRIED = {"state", "flow_id", "initial_state", "max_method_calls", "__init__"}
_HARMLESS = {"name", "tracing", "suppress_flow_events", "model_config", "persistence"}
_PAUSE = "Reply with the question and make the wait a state, or use LangGraph's interrupt()."
_MEMORY = "Keep memories in a LangGraph store."
_ADVICE = {
    **dict.fromkeys(("ask", "human_feedback", "last_human_feedback", "human_feedback_history"), _PAUSE),
    **dict.fromkeys(("memory", "remember", "recall", "extract_memories"), _MEMORY),
    "stream": "Stream the graph, with Route(stream=[...]).",
    "method_outputs": "Keep the results in the state.",
}


class FlowClass:
    def __init__(self, flow: type, mover: Mover) -> None:
        self.flow, self._mover = flow, mover
        theirs = [kind for kind in flow.__mro__ if modules.is_crewai(kind.__module__)]
        self._api = {*dir(theirs[0]), *getattr(theirs[0], "model_fields", ())} - {*dir(object)} - _CARRIED
        own = [kind for kind in reversed(flow.__mro__) if modules.file_of(kind.__module__)]
        self.classes = [self._definition(kind) for kind in own]
        self.methods = {
            node.name.value: Method(source, node)
            for source, definition in self.classes
            for node in definition.body.body
            if isinstance(node, cst.FunctionDef)
        }
        self.steps: list[Step] = [step for step in map(step_of, self.methods.values()) if step]

    @property
    def persists(self) -> bool:
        marks = [(source, mark) for source, node in self.classes for mark in find(node, cst.Decorator)]
        return any(crewai_name(*mark) == "persist" for mark in marks) or "persistence" in self._declared()

    @property
    def model(self) -> type[BaseModel] | None:
        """The state's class: that of `initial_state`, or else the one in `Flow[...]`."""
        initial = getattr(self.flow, "model_fields", {}).get("initial_state")
        candidates = [getattr(initial, "default", None)]
        if initial and initial.default_factory:
            candidates.append(initial.default_factory())
        for source, definition in reversed(self.classes):
            indexes = [index for base in definition.bases for index in find(base, cst.Index)]
            candidates += [source.value(index.value) for index in indexes]
        kinds = [each if isinstance(each, type) else type(each) for each in candidates]
        return next((kind for kind in kinds if issubclass(kind, BaseModel)), None)

    def move(self) -> tuple[Ref, Ref | None]:
        """The moved class, and the class of its state."""
        home = self._mover.source(sys.modules[self.flow.__module__])
        self._mover.copy_of(home, "steps")
        places = [self._mover.copy_of(source).replace(definition) for source, definition in self.classes]
        for place, (source, definition) in zip(places, self.classes, strict=True):
            place.append(_Undecorator(self._mover.copy_of(source)).rewrite(definition))
        flow = self._mover.name(home.module, self.flow.__name__)
        model = self.model
        return flow, self._mover.name(sys.modules[model.__module__], model.__name__) if model else None

    def refusals(self) -> Iterator[Refusal]:
        declared = self._declared()
        for name, (source, node) in declared.items():
            if name in self._api - _HARMLESS:
                yield source.refusal(node, name, _advice(name))
            elif name not in _CARRIED and _is_made_for_each_instance(source, node):
                yield source.refusal(node, name, "A field of the Flow itself. Move it into the state.")
        steps = {step.name for step in self.steps}
        for name, method in self.methods.items():
            if name in self._api - steps:
                yield method.refusal(name, "It overrides the Flow's own. Do this round the graph instead.")
            yield from self._refusals_in(method, known={*declared, *self.methods})
        if "__init__" in self.methods and not _takes_no_arguments(self.flow):
            advice = "A graph is built once. Give its parameters defaults, and pass values as inputs."
            yield self.methods["__init__"].refusal("__init__", advice)
        source, definition = self.classes[-1]
        if self.model and self.model.__private_attributes__:
            advice = "Its private attributes would be lost between steps. Make them fields."
            yield source.refusal(definition, self.model.__name__, advice)
        if not any(step.is_start for step in self.steps):
            yield source.refusal(definition, self.flow.__name__, "It has no @start step.")

    def _refusals_in(self, method: Method, known: set[str]) -> Iterator[Refusal]:
        source = method.source
        assigned = {each.attr.value for other in self.methods.values() for each in _assigned(other)}
        for attribute in on_self(method):
            if (name := attribute.attr.value) in self._api - known - (assigned & _HARMLESS):
                yield source.refusal(attribute, f"self.{name}", _advice(name))
        for mark in method.node.decorators:
            if (kind := crewai_name(source, mark)) and kind not in (*TRIGGERS, "persist"):
                yield source.refusal(mark, f"@{kind}", _advice(kind))
        for call in find(method.node.body, cst.Call):
            if _is_flow(called := source.value(call.func)):
                advice = "A Flow inside a Flow. Convert it on its own, and invoke its graph here."
                yield source.refusal(call, called.__name__, advice)
            for keyword in (
                [each.keyword for each in call.args if each.keyword] if _is_super_init(call) else ()
            ):
                if keyword.value not in _HARMLESS:
                    yield source.refusal(keyword, keyword.value, _advice(keyword.value))

    def _declared(self) -> dict[str, tuple[Source, cst.Assign | cst.AnnAssign]]:
        """The names that the class bodies assign."""
        return {
            source.code(node.targets[0].target if isinstance(node, cst.Assign) else node.target): (
                source,
                node,
            )
            for source, definition in self.classes
            for line in definition.body.body
            for node in (line.body if isinstance(line, cst.SimpleStatementLine) else ())
            if isinstance(node, cst.Assign | cst.AnnAssign)
        }

    def _definition(self, kind: type) -> tuple[Source, cst.ClassDef]:
        source = self._mover.source(sys.modules[kind.__module__])
        for node in reversed(source.tree.body):
            if isinstance(node, cst.ClassDef) and node.name.value == kind.__name__:
                return source, node
        raise Refused(Refusal(kind.__name__, str(source.file), None, "Define it at the top of its module."))


class _Undecorator(Rewriter):
    """Takes out what is CrewAI's alone: its decorators, and the settings that are handed to it."""

    def special(self, node: cst.CSTNode) -> Any:
        if isinstance(node, cst.Decorator) and crewai_name(self.source, node):
            return cst.RemovalSentinel.REMOVE
        if isinstance(node, cst.Call) and _is_super_init(node):
            return node.with_changes(args=[])
        if isinstance(node, cst.Assign | cst.AnnAssign) and self.source.code(node).startswith("persistence"):
            return None if self.source.enclosing(node, cst.FunctionDef) else cst.RemovalSentinel.REMOVE
        return super().special(node)

    def leave_Arg(self, original_node: cst.Arg, updated_node: cst.Arg) -> cst.Arg:
        """A Flow with no class for its state has a dictionary."""
        is_base = isinstance(self.source.parents[original_node], cst.ClassDef)
        base = self.source.value(original_node.value)
        if is_base and _is_flow(base) and modules.is_crewai(home_of(base)):
            anything = self.copy.use(Ref.to("typing", "Any"))
            typed = f"{self.source.code(updated_node.value)}[dict[str, {anything}]]"
            return updated_node.with_changes(value=cst.parse_expression(typed))
        return updated_node


def _is_flow(kind: object) -> bool:
    bases = kind.__mro__ if isinstance(kind, type) else ()
    return any(base.__name__ == "Flow" and modules.is_crewai(base.__module__) for base in bases)


def _is_super_init(call: cst.Call) -> bool:
    match call.func:
        case cst.Attribute(value=cst.Call(func=cst.Name("super")), attr=cst.Name("__init__")):
            return True
    return False


def _assigned(method: Method) -> list[cst.Attribute]:
    parents = method.source.parents
    return [each for each in on_self(method) if getattr(parents[each], "target", None) is each]


def _is_made_for_each_instance(source: Source, node: cst.Assign | cst.AnnAssign) -> bool:
    """Pydantic gives each Flow its own, and a plain class would share one among all customers."""
    if isinstance(node.value, cst.Call) and home_of(source.value(node.value.func)).startswith("pydantic"):
        return not source.code(node).startswith("model_config")
    is_field = "ClassVar" not in source.code(node) if isinstance(node, cst.AnnAssign) else False
    is_container = isinstance(node.value, cst.List | cst.Dict | cst.Set)
    return is_container and (is_field or source.code(node).startswith("_"))


def _takes_no_arguments(flow: Any) -> bool:
    try:
        inspect.signature(flow.__init__).bind(None)
    except TypeError:
        return False
    return True


def _advice(name: str) -> str:
    return _ADVICE.get(name, "It belongs to CrewAI's engine, and a graph has nothing like it. Take it out.")
