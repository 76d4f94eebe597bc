"""Usage: random_graphs.py FOLDER FIRST COUNT

Writes a random ONNX model for each of COUNT seeds from FIRST, and in cases.json what
ONNX Runtime makes of them. A model grows by steps, and keeps those that the runtime
accepts. Half of the models may do anything to the axis that looks like a batch.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

onnxruntime.set_default_logger_severity(4)


def run(model, batches):
    """Returns the first output for each input, as the runtime computes it node by node."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return [session.run(None, {"x": x})[0] for x in batches]


def ints(values):
    return np.array(values, np.int64)


class Graph:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.opset = self.choice(9, 11, 13, 17, 18, 20)
        self.free, self.wild = self.choice(False, True), self.choice(False, True)
        self.nodes, self.constants = [], []
        self.declared = [self.choice(1, 2, 3, 4) for _ in range(self.choice(2, 2, 3, 4))]
        self.axis = int(self.random.integers(len(self.declared))) if self.wild and self.free else 0
        sizes = (3, 1, 2, 7) if self.free else [self.declared[0]]
        self.batches = [self.draw(*self.declared[: self.axis], n, *self.declared[self.axis + 1 :]) for n in sizes]
        if self.free:
            self.declared[self.axis] = "N"
        self.y, self.outputs = self.add("Identity", "x"), self.batches
        self.earlier = [(self.y, self.shape)]

    def choice(self, *options):
        return options[self.random.integers(len(options))]

    def draw(self, *shape):
        return self.random.normal(size=shape).astype(np.float32)

    @property
    def shape(self):
        return list(self.outputs[0].shape)

    def any_axis(self):
        """Returns an axis, which a tame model takes after the first, from either end."""
        rank = len(self.shape)
        axis = int(self.random.integers(0 if self.wild else 1, rank))
        return axis - rank if self.opset >= 11 and self.choice(False, True) else axis

    def broadcastable(self):
        shape = [self.choice(1, n, n) for n in self.shape]
        if not self.wild:
            shape[0] = 1
        return self.draw(*shape[self.random.integers(len(shape) + 1) :])

    def name(self, value):
        """Returns the name of a tensor, after storing a constant in one of the possible ways."""
        if isinstance(value, str):
            return value
        value = np.array(value, np.float32) if isinstance(value, float) else value
        way = self.choice("raw", "listed", "node")
        if way == "node":
            return self.add("Constant", value=numpy_helper.from_array(value))
        name = f"c{len(self.constants)}"
        kind = helper.np_dtype_to_tensor_dtype(value.dtype)
        listed = helper.make_tensor(name, kind, value.shape, value.ravel())
        self.constants.append(listed if way == "listed" else numpy_helper.from_array(value, name))
        return name

    def add(self, operator, *inputs, outputs=1, **attributes):
        inputs = [self.name(value) for value in inputs]
        names = [f"t{len(self.nodes)}_{k}" for k in range(outputs)]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def either_way(self, operator, a, b):
        return self.add(operator, *self.choice((a, b), (b, a)))

    def listed(self, operator, x, since, name, values, **attributes):
        """Adds a node whose list is an input since one version, and an attribute before."""
        if self.opset >= since:
            return self.add(operator, x, ints(values), **attributes)
        return self.add(operator, x, **{name: values}, **attributes)

    def model(self, y):
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, self.declared)
        output = helper.make_tensor_value_info(y, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "g", [x], [output], self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=9)

    def grow(self):
        kept = len(self.nodes)
        try:
            y = self.choice(*STEPS)(self, self.y)
            outputs = run(self.model(y), self.batches)
        except Exception:  # the runtime has no common class of errors
            outputs = None
        if outputs and all(0 < y.size <= 700 and y.ndim >= 2 - self.wild and np.abs(y).max() < 300 for y in outputs):
            self.y, self.outputs = y, outputs
            self.earlier.append((y, self.shape))
        else:
            del self.nodes[kept:]

    def verdict(self):
        """A model must be read unless it may mix a free batch, or has lost its input."""
        moved = run(self.model(self.y), [x + 1 for x in self.batches])
        constant = np.allclose(moved[0], self.outputs[0], atol=1e-5) or any(n.op_type == "Pad" for n in self.nodes)
        return "either" if self.free and self.wild or constant else "read"


def weights(g, *shape):
    """Returns a constant, sometimes as exporters compute it from others."""
    w = g.draw(*shape)
    way = g.choice("plain", "plain", "transposed", "normalised", "half")
    if way == "transposed":
        return g.add("Transpose", w.T.copy())
    if way == "normalised":
        return g.add("Div", w, g.add("Sqrt", g.add("Add", g.add("Pow", g.add("ReduceL2", w), 2.0), 1.0)))
    if way == "half":
        return g.add("Cast", g.add("Cast", w, to=TensorProto.FLOAT16), to=TensorProto.FLOAT)
    return w


def matmul(g, x):
    n, shape = g.choice(1, 2, 3, 5), g.shape
    way = g.choice("right", "right", "vector", "left", "left vector", "stacked")
    if way == "right":
        return g.add("MatMul", x, weights(g, shape[-1], n))
    if way == "vector":
        return g.add("MatMul", x, g.draw(shape[-1]))
    if len(shape) < 3 and not g.wild:
        return x
    if way == "stacked":
        return g.add("MatMul", x, g.draw(*[1 if k == 0 else m for k, m in enumerate(shape[:-2])], shape[-1], n))
    return g.add("MatMul", g.draw(*([n] if way == "left" else []), shape[-2]), x)


def gemm(g, x):
    n, flip_a, flip_b = g.choice(1, 2, 4), g.choice(0, int(g.wild)), g.choice(0, 1)
    attributes = {"alpha": g.choice(1.0, -0.5), "beta": g.choice(1.0, 2.0), "transA": flip_a, "transB": flip_b}
    rows, cols = g.shape
    if g.wild and g.choice(False, True):
        inner = cols if flip_b else rows
        return g.add("Gemm", g.draw(*((inner, n) if flip_a else (n, inner))), x, g.draw(n, 1), **attributes)
    inner = rows if flip_a else cols
    w = weights(g, *((n, inner) if flip_b else (inner, n)))
    return g.add("Gemm", x, w, g.draw(*g.choice([n], [1, n], [1], [])), **attributes)


def arithmetic(g, x):
    way, c = g.choice("Add", "Sub", "Mul", "Div", "Max", "Min", "PRelu", "twice"), g.broadcastable()
    if way == "twice":
        return g.add(g.choice("Add", "Sub", "Sum"), x, g.add("Mul", x, c))
    if way in ("Div", "PRelu"):
        return g.add(way, x, c + np.sign(c) / 2)
    return g.either_way(way, x, c)


def activation(g, x):
    name = g.choice("Relu", "Tanh", "Sigmoid", "Softplus", "Abs", "Neg", "Selu", "HardSigmoid", "Gelu", "Dropout")
    if name == "Gelu":
        return g.add(name, x, approximate=g.choice("none", "tanh"))
    return g.add(name, x)


def activation_with_slope(g, x):
    name = g.choice("LeakyRelu", "Elu", "Celu", "Clip")
    if name != "Clip":
        return g.add(name, x, **g.choice({}, {"alpha": 0.3}, {"alpha": 1.7}))
    limits = g.choice({"min": -0.4}, {"max": 0.6}, {"min": -0.4, "max": 0.6})
    if g.opset < 11:
        return g.add(name, x, **limits)
    return g.add(name, x, limits.get("min", ""), limits.get("max", ""))


def spelled_activation(g, x):
    way = g.choice("silu", "gelu", "erfc", "gelu_tanh", "softplus", "leaky", "max", "elu")
    if way == "silu":
        return g.either_way("Mul", x, g.add("Sigmoid", g.choice(x, g.add("Mul", x, 1.702))))
    if way == "softplus":
        scaled = g.add("Mul", x, 2.0)
        return g.add("Where", g.add("Greater", scaled, 20.0), x, g.add("Div", g.add("Softplus", scaled), 2.0))
    if way == "leaky":
        return g.add("Where", g.add("Less", x, 0.0), g.add("Mul", x, 0.1), x)
    if way == "max":
        return g.either_way(g.choice("Max", "Min"), x, g.add("Mul", x, 0.2))
    if way == "elu":
        return g.add("Where", g.add("Greater", x, 0.0), x, g.add("Mul", 0.7, g.add("Sub", g.add("Exp", x), 1.0)))
    if way == "gelu":
        gate = g.either_way("Add", g.add("Erf", g.add("Div", x, 2**0.5)), 1.0)
    elif way == "erfc":
        gate = g.add("Sub", 1.0, g.add("Erf", g.add("Mul", g.add("Neg", x), 0.5**0.5)))
    else:
        cube = g.choice(g.add("Pow", x, 3.0), g.add("Mul", x, g.add("Mul", x, x)))
        inner = g.either_way("Mul", g.either_way("Add", x, g.add("Mul", cube, 0.044715)), (2 / np.pi) ** 0.5)
        gate = g.either_way("Add", g.add("Tanh", inner), 1.0)
    factors = [x, gate, 0.5]
    first = factors.pop(g.random.integers(3))
    return g.either_way("Mul", first, g.either_way("Mul", *factors))


def branch(g, x):
    """Joins x with an earlier tensor, either of which may first go through activations of its own."""
    other = g.choice(*[name for name, shape in g.earlier if shape == g.shape])
    pair = [x, other]
    for _ in range(g.choice(1, 2, 3)):
        k = g.choice(0, 1)
        pair[k] = g.choice(activation, spelled_activation)(g, g.add("Add", pair[k], g.broadcastable()))
    way = g.choice("Add", "Sub", "Max", "Min", "Concat")
    return g.add(way, *pair, axis=g.any_axis()) if way == "Concat" else g.either_way(way, *pair)


def normalize(g, x):
    n = g.shape[1]
    return g.add("BatchNormalization", x, g.draw(n), g.draw(n), g.draw(n), g.draw(n) ** 2 + 0.3, epsilon=0.01)


def window(g, x):
    channels, rank = g.shape[1], len(g.shape) - 2
    kernel = [g.choice(1, 2, 3) for _ in range(rank)]
    attributes = {"strides": [g.choice(1, 1, 2) for _ in kernel]}
    padding = g.choice("pads", "pads", "SAME_UPPER", "SAME_LOWER", "VALID")
    if padding == "pads":
        attributes["pads"] = [int(g.random.integers(k)) for k in 2 * kernel]
    else:
        attributes["auto_pad"] = padding
    if any(n < k for n, k in zip(g.shape[2:], kernel, strict=True)):
        return g.add("GlobalAveragePool", x)
    if g.choice(False, False, min(kernel) > 1 or "SAME" not in padding):
        counted = g.choice(0, int(g.opset < 19 or len(set(attributes.get("pads", []))) < 2))
        if g.choice(False, True):
            return g.add("MaxPool", x, kernel_shape=kernel, **attributes)
        return g.add("AveragePool", x, kernel_shape=kernel, count_include_pad=counted, **attributes)
    if padding == "pads":
        attributes["dilations"] = [g.choice(1, 2) for _ in kernel]
    groups = g.choice(1, channels)
    filters = groups * g.choice(1, 2)
    bias = g.choice([], [g.draw(filters)])
    return g.add("Conv", x, g.draw(filters, channels // groups, *kernel), *bias, group=groups, **attributes)


def reshape(g, x):
    shape = g.shape
    size = int(np.prod(shape[1:]))
    part = g.choice(*[n for n in range(1, size + 1) if size % n == 0])
    rest = g.choice([size], [part, size // part])
    ways = ["free", "copied", "computed", "inferred"] + ["written", "merged"] * (g.wild or not g.free)
    way = g.choice(*ways)
    if way in ("computed", "inferred"):
        batch = g.listed("Unsqueeze", g.add("Gather", g.add("Shape", x), ints(0)), 13, "axes", [0])
        return g.add("Reshape", x, g.add("Concat", batch, ints(rest if way == "computed" else [-1]), axis=0))
    target = {"free": [-1, *rest], "copied": [0, *rest], "written": [shape[0], *rest]}.get(way)
    return g.add("Reshape", x, ints(target or g.choice([-1, part], [part, -1], [-1], [size, shape[0]])))


def layout(g, x):
    way, axis = g.choice("Flatten", "Transpose", "Squeeze", "Unsqueeze", "Expand"), g.any_axis()
    if way == "Flatten":
        return g.add(way, x, axis=axis if g.wild else 1)
    if way == "Transpose":
        first = 0 if g.wild else 1
        return g.add(way, x, perm=[0] * first + [int(k) for k in first + g.random.permutation(len(g.shape) - first)])
    if way == "Expand" and g.choice(False, True):
        return g.add("Tile", x, ints([2 if k > 0 and n == 1 else 1 for k, n in enumerate(g.shape)]))
    if way == "Expand":
        zeros = g.add("ConstantOfShape", g.add("Shape", x))
        return g.choice(g.add("Add", zeros, x), g.add(way, x, ints([g.choice(1, 2)])))
    return g.listed(way, x, 13, "axes", [axis])


def select(g, x):
    way, axis = g.choice("Gather", "Slice", "Split", "Concat", "Pad", "ReduceSum", "ReduceMean"), g.any_axis()
    length = g.shape[axis]
    if way == "Gather":
        return g.add(way, x, ints(g.random.integers(-length, length, g.choice((), (2,), (2, 1)))), axis=axis)
    if way == "Slice":
        start, end, step = g.choice((0, 5, 1), (1, 2**63 - 1, 1), (0, -1, 2), (-1, -(2**63), -1), (2, 0, -1))
        if g.opset < 10:
            return g.add(way, x, starts=[start], ends=[end], axes=[axis])
        return g.add(way, x, ints([start]), ints([end]), ints([axis]), ints([step]))
    if way == "Split":
        return g.choice(*g.listed(way, x, 13, "split", [1, length - 1], axis=axis, outputs=2))
    if way == "Concat":
        return g.add(way, x, g.add("Mul", x, -0.5), axis=axis)
    if way == "Pad":
        pads = np.zeros((2, len(g.shape)), int)
        pads[:, axis] = g.choice([0, 1], [2, 1])
        return g.listed(way, x, 11, "pads", pads.ravel().tolist(), mode=g.choice("constant", "edge", "reflect", "wrap"))
    return g.listed(way, x, 13 if way == "ReduceSum" else 18, "axes", [axis], keepdims=g.choice(0, 1))


STEPS = [matmul, gemm, arithmetic, activation, activation_with_slope, spelled_activation]
STEPS += [normalize, window, reshape, layout, layout, select, select, branch, branch]


def main(folder, first, count):
    cases = []
    for seed in range(first, first + count):
        g = Graph(seed)
        for _ in range(g.choice(4, 7, 10)):
            g.grow()
        verdict = g.verdict()
        g.add("Softmax", g.y)  # which the output does not need
        (folder / f"{seed}.onnx").write_bytes(g.model(g.y).SerializeToString())
        runs = [
            {"x": x.ravel().tolist(), "y": y.ravel().tolist()}
            | {"samples": [sample.ravel().tolist() for sample in np.moveaxis(x, g.axis, 0)]}
            for x, y in zip(g.batches, g.outputs, strict=True)
        ]
        cases.append({"file": f"{seed}.onnx", "verdict": verdict, "runs": runs})
    (folder / "cases.json").write_text(json.dumps({"cases": cases}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
