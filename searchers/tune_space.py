"""Translates between Ray Tune's nested search spaces and flat ones."""

from collections.abc import Iterator, Mapping
from typing import Any

from ray import tune
from ray.tune.search import sample
from ray.tune.utils.util import unflatten_dict

from seatune.errors import InputError
from seatune.searchers.dimensions import Choice, Dimension, Normal, Number
from seatune.searchers.space import Space
from seatune.searchers.syntax import parse_space


class TuneSpace:
    """A `param_space`, flattened. A dimension's name is its path; a choice's values are its options' indices.

    A domain inside an option applies only while that option is chosen.
    """

    def __init__(self, template: Mapping[str, Any]) -> None:
        self._template = dict(template)
        self._dimensions: dict[str, Dimension] = {}
        self._conditions: dict[str, dict[str, frozenset[float]]] = {}
        self.varying_keys = []
        for key, node in template.items():
            before = len(self._dimensions)
            self._collect(node, str(key), {})
            if len(self._dimensions) > before:
                self.varying_keys.append(key)
        self.space = Space(self._dimensions, self._conditions)

    def config(self, params: Mapping[str, Any]) -> dict[str, Any]:
        return {key: _fill(node, str(key), params) for key, node in self._template.items()}

    def params(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """The flat form of a whole or partial config, nested or with "a/b" keys."""
        nested = config if config.keys() <= self._template.keys() else unflatten_dict(dict(config))
        params = _match(self._template, "", nested)
        if params is None:
            raise InputError(f"the point {config!r} is outside the search space")
        return params

    def _collect(self, node: Any, path: str, condition: dict[str, frozenset[float]]) -> None:
        if path in self._dimensions:
            raise InputError(f"two entries of the search space have the path {path!r}; rename one")
        if (options := _options(node)) is not None:
            if isinstance(node, dict) and any(isinstance(option, dict) for option in options):
                # Tune would merge the chosen dict into the grid_search dict.
                raise InputError(f"{path}: write tune.choice in place of a grid_search over dicts")
            indices = _distinct(options)
            self._dimensions[path], self._conditions[path] = Choice(indices, [options[i] for i in indices]), condition
            for index in indices:
                self._collect(options[index], f"{path}[{index}]", {**condition, path: frozenset([index])})
        elif isinstance(node, sample.Domain):
            self._dimensions[path], self._conditions[path] = _number(node, path), condition
        else:
            for key, child in _children(node):
                self._collect(child, _join(path, key), condition)


def to_param_space(entries: Mapping[str, Any]) -> dict[str, Any]:
    """A space in the spec's syntax, such as a model's default one, as a `param_space`."""
    space = parse_space(entries)
    domains: dict[str, Any] = {}
    for name, dimension in zip(space.names, space.dimensions, strict=True):
        if isinstance(entries[name], Mapping) and "when" in entries[name]:
            raise InputError(f"space.{name}: Tune has no `when`; nest the domain inside a tune.choice")
        if isinstance(dimension, Choice):
            domains[name] = tune.choice(dimension.values)
        elif isinstance(dimension, Number):
            low, high = (dimension.value(dimension.code_at(end)) for end in (-1, 1))
            step, whole = dimension.step, isinstance(dimension.step, int)
            domain = sample.Integer(low, high + (step == 1)) if whole else sample.Float(low, high)
            domain = domain.loguniform() if dimension.log else domain.uniform()
            domains[name] = domain if step is None else domain.quantized(step)
    return domains


def _join(path: str, key: Any) -> str:
    return f"{path}/{key}" if path else str(key)


def _children(node: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(node, dict):
        yield from node.items()
    elif isinstance(node, list | tuple):
        yield from enumerate(node)


def _options(node: Any) -> list[Any] | None:
    if isinstance(node, sample.Categorical):
        return node.categories
    if isinstance(node, dict) and node.keys() == {"grid_search"}:
        return list(node["grid_search"])
    return None


def _distinct(options: list[Any]) -> list[int]:
    plain = str | int | float | None
    keys = [(type(option), option) if isinstance(option, plain) else i for i, option in enumerate(options)]
    return sorted({key: index for index, key in enumerate(keys)}.values())


def _number(domain: sample.Domain, path: str) -> Number:
    sampler, step = domain.get_sampler(), None
    if isinstance(sampler, sample.Quantized):
        step = sampler.q
        sampler = sampler.sampler
    log = isinstance(sampler, sample.LogUniform)
    if isinstance(domain, sample.Integer):
        step = int(step or 1)
        number = Number(domain.lower, domain.upper - (step == 1), log=log, step=step)  # Tune's own rule
    elif isinstance(sampler, sample.Normal):
        number = Normal(sampler.mean, sampler.sd, step=step and float(step))
    elif isinstance(domain, sample.Float):
        number = Number(domain.lower, domain.upper, log=log, step=step and float(step))
    else:
        raise InputError(f"{path}: pass this kind of domain in the Tuner's param_space, which resolves it")
    if number.size is not None and number.size < 1:
        raise InputError(f"{path}: the range {domain.domain_str} holds no value")
    return number


def _fill(node: Any, path: str, params: Mapping[str, Any]) -> Any:
    if (options := _options(node)) is not None:
        return _fill(options[params[path]], f"{path}[{params[path]}]", params)
    if isinstance(node, sample.Domain):
        return params[path]
    filled = {key: _fill(child, _join(path, key), params) for key, child in _children(node)}
    if all(filled[key] is child for key, child in _children(node)):
        return node
    if isinstance(node, dict):
        return filled
    return list(filled.values()) if isinstance(node, list) else tuple(filled.values())


def _match(node: Any, path: str, value: Any) -> dict[str, Any] | None:
    """The params under which `node` takes `value`; None if there are none."""
    if (options := _options(node)) is not None:
        for index in sorted(_distinct(options), key=lambda index: type(options[index]) is not type(value)):
            if (inner := _match(options[index], f"{path}[{index}]", value)) is not None:
                return {path: index, **inner}
        return None
    if isinstance(node, sample.Domain):
        return None if _number(node, path).code_of(value) is None else {path: value}
    children, given = dict(_children(node)), dict(_children(value))
    if not children:
        return {} if node == value else None
    whole = isinstance(value, dict) if isinstance(node, dict) else len(given) == len(children)
    if not whole or not given.keys() <= children.keys():
        return None
    params: dict[str, Any] = {}
    for key, part in given.items():
        if (inner := _match(children[key], _join(path, key), part)) is None:
            return None
        params |= inner
    return params
