package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reins/reins/ren/network/internal/array"
)

func convolve(n *node) (*value, error) {
	x, kernel, groups := n.inputs[0], n.inputs[1], n.integer("group", 1)
	n.requireOneType(n.inputs...)
	weights := n.numbers(1)
	if x.batch > 0 {
		return nil, errMixesSamples
	}
	if x.rank() < 3 || kernel.rank() != x.rank() || len(weights) == 0 ||
		groups < 1 || kernel.shape[1]*groups != x.shape[1] || kernel.shape[0]%groups != 0 {
		return nil, fmt.Errorf("a kernel of shape %v does not fit a signal of shape %v", kernel.shape, x.shape)
	}
	if stated := n.integers("kernel_shape"); stated != nil && !slices.Equal(stated, kernel.shape[2:]) {
		return nil, fmt.Errorf("its kernel has the shape %v, and not the stated %v", kernel.shape[2:], stated)
	}
	w, err := n.windowsOn(x, kernel.shape[2:])
	if err != nil {
		return nil, err
	}
	filters, channels, taps, plane := kernel.shape[0], kernel.shape[1], size(kernel.shape[2:]), size(x.shape[2:])
	f := w.frame(x, filters)
	positions := size(f.shape[2:])
	v, err := n.combine(x, f, func(k int, sum *accumulator) {
		image, filter := k/positions/filters, k/positions%filters
		firstChannel := image*x.shape[1] + filter/(filters/groups)*channels
		sum.work += taps
		w.visit(k%positions, func(place, tap int) {
			for c := range channels {
				sum.add(x.at((firstChannel+c)*plane+place), weights[(filter*channels+c)*taps+tap])
			}
		})
	})
	bias := n.input(2)
	if err != nil || bias == nil {
		return v, err
	}
	if !slices.Equal(bias.shape, []int{filters}) {
		return nil, fmt.Errorf("a bias of shape %v does not fit %d filters", bias.shape, filters)
	}
	return n.binary("Add", v, n.aligned(bias, 1, v.rank())), nil
}

// poolWindows returns the windows of a pooling operator, and how many taps they have.
func (n *node) poolWindows() (w windows, taps int, err error) {
	x, kernel := n.inputs[0], n.integers("kernel_shape")
	taps, err = array.Count(kernel...)
	switch {
	case x.batch > 0:
		return nil, 0, errMixesSamples
	case err != nil || taps == 0 || x.rank() < 3 || len(kernel) != x.rank()-2:
		return nil, 0, fmt.Errorf("a window of shape %v does not fit a signal of shape %v", kernel, x.shape)
	case n.flag("ceil_mode", false):
		return nil, 0, errors.New("ceil_mode is not supported")
	}
	w, err = n.windowsOn(x, kernel)
	return w, taps, err
}

// maxPool takes a layer of ReLUs for each tap after the first.
func maxPool(n *node) (greatest *value, err error) {
	n.ignore("storage_order") // of the second output
	w, taps, err := n.poolWindows()
	if err != nil {
		return nil, err
	}
	x := n.inputs[0]
	f := w.frame(x, x.shape[1])
	positions, plane := size(f.shape[2:]), size(x.shape[2:])
	for tap := 0; tap < taps && n.err == nil; tap++ {
		next := n.must(n.pick(x, f, func() []int {
			places := make([]int, f.size())
			for k := range places {
				var inside []int
				w.visit(k%positions, func(place, _ int) { inside = append(inside, k/positions*plane+place) })
				if inside == nil {
					n.fail(errors.New("a window has only padding"))
					return nil
				}
				places[k] = inside[min(tap, len(inside)-1)]
			}
			return places
		}))
		if tap > 0 {
			next = n.binary("Max", next, greatest)
		}
		greatest = next
		n.fail(n.budget.Work(f.size() * taps))
	}
	return greatest, nil
}

func averagePool(n *node) (*value, error) {
	x, countPadding := n.inputs[0], n.flag("count_include_pad", false)
	w, taps, err := n.poolWindows()
	if err != nil {
		return nil, err
	}
	if pads := n.integers("pads"); countPadding && n.opset >= 19 && len(w) > 1 && len(slices.Compact(pads)) > 1 {
		return nil, errors.New("runtimes differ on an average that counts unequal pads")
	}
	f := w.frame(x, x.shape[1])
	positions, plane := size(f.shape[2:]), size(x.shape[2:])
	return n.combine(x, f, func(k int, sum *accumulator) {
		count := taps
		if !countPadding {
			count = 0
			w.visit(k%positions, func(int, int) { count++ })
		}
		sum.work += taps
		w.visit(k%positions, func(place, _ int) { sum.add(x.at(k/positions*plane+place), 1/float64(count)) })
	})
}

// window slides along one axis.
type window struct {
	inputs, outputs, taps    int
	stride, dilation, before int
}

// windows holds a window for each axis after the images and the channels.
type windows []window

// frame returns the frame of the result.
func (all windows) frame(x *value, channels int) frame {
	shape := []int{x.shape[0], channels}
	for _, w := range all {
		shape = append(shape, w.outputs)
	}
	return frame{shape, x.batch}
}

// visit calls f with each place of a channel, and each tap, that gives an output.
func (all windows) visit(output int, f func(place, tap int)) {
	if len(all) == 0 {
		f(0, 0)
		return
	}
	w := all[len(all)-1]
	all[:len(all)-1].visit(output/w.outputs, func(place, tap int) {
		for k := range w.taps {
			if i := output%w.outputs*w.stride + k*w.dilation - w.before; 0 <= i && i < w.inputs {
				f(place*w.inputs+i, tap*w.taps+k)
			}
		}
	})
}

func (n *node) windowsOn(x *value, taps []int) (windows, error) {
	inputs := x.shape[2:]
	rank := len(inputs)
	list := func(name string, length, least int) []int {
		values := n.integers(name)
		if len(values) == length && slices.Min(values) >= least && slices.Max(values) <= array.MaxWidth {
			return values
		}
		if n.has(name) {
			n.fail(fmt.Errorf("its %s %v are not valid", name, values))
		}
		return slices.Repeat([]int{least}, length)
	}
	strides, dilations, pads := list("strides", rank, 1), list("dilations", rank, 1), list("pads", 2*rank, 0)
	mode := cmp.Or(n.text("auto_pad", ""), "NOTSET")
	same := mode == "SAME_UPPER" || mode == "SAME_LOWER"
	if mode != "NOTSET" && (slices.Max(pads) > 0 || !same && mode != "VALID") {
		return nil, fmt.Errorf("its auto_pad %q is unknown, or comes with pads", mode)
	}
	all := make(windows, rank)
	for axis := range all {
		w := window{inputs: inputs[axis], taps: taps[axis], stride: strides[axis], dilation: dilations[axis], before: pads[axis]}
		reach, padding := (w.taps-1)*w.dilation+1, pads[axis]+pads[rank+axis]
		if same {
			padding = (w.inputs-1)/w.stride*w.stride + reach - w.inputs
			if padding < 0 && (padding < -1 || n.source.GetOpType() != "Conv") || w.dilation > 1 {
				return nil, errors.New("runtimes differ on its automatic padding: export it with explicit pads")
			}
			padding = max(padding, 0)
			w.before = padding / 2
			if mode == "SAME_LOWER" {
				w.before = padding - w.before
			}
		}
		if reach > w.inputs+padding {
			return nil, fmt.Errorf("its kernel %v is larger than its input %v", taps, inputs)
		}
		w.outputs = (w.inputs+padding-reach)/w.stride + 1
		all[axis] = w
	}
	_, err := array.Count(all.frame(x, x.shape[1]).shape...)
	return all, err
}
