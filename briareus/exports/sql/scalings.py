"""`Axis.scaled` and `Axis.unscaled`, operation for operation."""

import math

from briareus.exports.sql.syntax import Expression, Stage, clamp, number
from briareus.learners.inputs import Axis
from briareus.scaling.transform import LARGEST


def scaled(sql: Expression, axis: Axis, x: str) -> str:
    scaling = axis.scaling
    if scaling.power != 1:
        shifted = f"({x} + {number(scaling.shift)})" if scaling.shift else x
        curve = f"ln({shifted})" if scaling.power == 0 else f"power({shifted}, {number(scaling.power)})"
        floor, (start, slope) = number(scaling.floor), map(number, scaling.tangent)
        tangent = f"{start} + {slope} * ({shifted} - {floor})"
        x = sql.let("powered", f"CASE WHEN {shifted} < {floor} THEN {tangent} ELSE {curve} END")
    if scaling.family:
        x = _polyline(sql, "placed", scaling.knots, scaling.shares, x)
    return sql.let("scaled", clamp(x, axis.low, axis.high))


def unscaled(sql: Expression, axis: Axis, rule: str) -> str:
    scaling, t = axis.scaling, sql.let("rules", f"{clamp(rule, axis.low, axis.high)}::float8")
    if scaling.family:
        t = sql.let("output", _polyline(sql, "output_placed", scaling.shares, scaling.knots, t))
    if scaling.power == 1:
        return t
    if scaling.power == 0:
        curve = f"exp(least({t}, {number(math.log(LARGEST))}))"
    else:
        curve = f"power(least({t}, {number(LARGEST**scaling.power)}), {number(1 / scaling.power)})"
    start, slope = map(number, scaling.tangent)
    tangent = f"{number(scaling.floor)} + ({t} - {start}) / {slope}"
    return sql.let("unscaled", f"CASE WHEN {t} < {start} THEN {tangent} ELSE {curve} END - {number(scaling.shift)}")


def _polyline(sql: Expression, stage: Stage, xs: list[float], ys: list[float], x: str) -> str:
    across, up = (sql.let("given", f"'{{{','.join(map(number, ends))}}}'::float8[]") for ends in (xs, ys))
    i = sql.let(stage, f"greatest(width_bucket({x}, {across}), 1)")
    slope = (
        f"CASE WHEN {x} >= {number(xs[0])} AND {x} < {number(xs[-1])} "
        f"THEN ({up}[{i} + 1] - {up}[{i}]) / ({across}[{i} + 1] - {across}[{i}]) "
        f"ELSE {number((ys[-1] - ys[0]) / (xs[-1] - xs[0]))} END"
    )
    return f"{up}[{i}] + {slope} * ({x} - {across}[{i}])"
