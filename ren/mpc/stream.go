package mpc

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/internal/stoppable"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// maxLine is the length in bytes of the longest line of a stream.
const maxLine = 1 << 20

// StreamOptions are the settings of [Controller.Serve]. Each is optional.
type StreamOptions struct {
	Steps  int                           // after which to stop
	OnStep func(*Measurement, *Decision) // is called before each answer is written
}

// Serve controls a plant at the other end of a stream. Each line that it reads is a
// measurement in JSON, and is answered by one line; docs/control.md gives their keys.
// A bad line gets an error as its answer and changes nothing.
//
// Serve returns nil when the input or ctx ends. A read or a write that is blocked then
// goes on in the background until the caller closes its file.
func (c *Controller) Serve(ctx context.Context, r io.Reader, w io.Writer, o StreamOptions) error {
	if err := c.Prepare(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	reader, first := bufio.NewReaderSize(r, maxLine), c.steps
	for number := 1; o.Steps == 0 || c.steps-first < o.Steps; number++ {
		line, err := stoppable.Call(ctx, func() ([]byte, error) { return readLine(reader) })
		if errors.Is(err, errLongLine) || err == nil && len(line) > 0 {
			answer := c.answer(ctx, line, err, number, o.OnStep)
			_, err = stoppable.Call(ctx, func() (int, error) { return w.Write(answer) })
		}
		if errors.Is(err, io.EOF) || ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var errLongLine = fmt.Errorf("longer than %d bytes", maxLine)

// readLine returns the next line without the space around it.
func readLine(reader *bufio.Reader) ([]byte, error) {
	line, partial, err := reader.ReadLine()
	for partial {
		_, partial, _ = reader.ReadLine() // the next read meets an error again
		err = errLongLine
	}
	return bytes.Clone(bytes.Trim(line, " \t\r\uFEFF")), err
}

// answer takes one step, unless the line came with an error, and returns the line to send back.
func (c *Controller) answer(ctx context.Context, line []byte, err error, number int, onStep func(*Measurement, *Decision)) []byte {
	var m Measurement
	var d *Decision
	if err == nil {
		m, err = c.parse(line)
	}
	if err == nil {
		d, err = c.Step(ctx, m)
	}
	if err != nil {
		cause := strings.TrimPrefix(err.Error(), "line 1: ") // the decoder sees each line alone
		return encodeLine(map[string]string{"error": fmt.Sprintf("line %d: %s", number, cause)})
	}
	if onStep != nil {
		onStep(&m, d)
	}
	return encodeLine(newReply(d))
}

// measurementKeys is a line of a stream.
type measurementKeys struct {
	X            readings       `json:"x"`
	Y            readings       `json:"y"`
	U            readings       `json:"u"`
	Time         jsontext.Value `json:"t"` // allowed, and not used
	scheduleKeys `json:",inline"`
}

// readings is a row with NaN for each null. It is empty, and not nil, for a bare null.
type readings []float64

func (r *readings) UnmarshalJSON(text []byte) error {
	var row files.Limits
	err := row.UnmarshalJSON(bytes.ReplaceAll(text, []byte(`"NaN"`), []byte("null")))
	*r = append(readings{}, row...)
	return err
}

// parse reads a measurement. A bare list or number is the model's output.
func (c *Controller) parse(text []byte) (Measurement, error) {
	// Python writes these words for the numbers that JSON lacks.
	words := strings.NewReplacer(`"NaN"`, `"NaN"`, "NaN", `"NaN"`, `"-Infinity"`, `"-inf"`, `"Infinity"`, `"inf"`, "-Infinity", `"-inf"`, "Infinity", `"inf"`)
	if !jsontext.Value(text).IsValid() {
		text = []byte(words.Replace(string(text)))
	}
	var keys measurementKeys
	var err error
	switch {
	case !jsontext.Value(text).IsValid():
		err = errors.New(`not valid JSON; expected {"x": [...]} or {"y": [...]}`)
	case text[0] == '{':
		err = files.Unmarshal(text, &keys)
	case c.task.Model.HasOutput():
		err = keys.Y.UnmarshalJSON(text)
	default:
		err = keys.X.UnmarshalJSON(text)
	}
	m := Measurement{State: keys.X, Output: keys.Y, Outlook: keys.outlook(&c.task)}
	if len(keys.U) > 0 {
		m.Input = keys.U
	}
	switch { // a bare null is no reading at all
	case len(m.State) > 0 && len(m.Output) > 0:
	case len(m.State) > 0:
		m.Output = nil
	case len(m.Output) > 0:
		m.State = nil
	case m.State != nil || m.Output != nil:
		m.State, m.Output = nil, slices.Repeat([]float64{math.NaN()}, c.task.size(output))
	}
	return m, err
}

// reply is the answer to a measurement.
type reply struct {
	U          []float64 `json:"u"`
	Status     Status    `json:"status"`
	Cost       float64   `json:"cost"`
	LowerBound float64   `json:"lower_bound"`
	Gap        float64   `json:"gap"`
	Engine     string    `json:"engine,omitzero"`
	Stable     *bool     `json:"stable,omitzero"`
	Unproved   string    `json:"unproved,omitzero"`

	Rejected             []int    `json:"rejected,omitempty"`
	RejectedInputs       []int    `json:"rejected_u,omitempty"`
	RejectedDisturbances []int    `json:"rejected_d,omitempty"`
	Threats              []Threat `json:"threatened,omitempty"`
	Outside              []string `json:"outside,omitempty"`
	Late                 bool     `json:"late,omitzero"`
	Fault                string   `json:"fault,omitzero"`
	Seconds              float64  `json:"seconds"`

	State     []float64   `json:"x"`
	Load      []float64   `json:"load"`
	Offset    []float64   `json:"offset"`
	Predicted [][]float64 `json:"predicted"`
}

func newReply(d *Decision) *reply {
	r := &reply{
		U: d.Input, Status: d.Status, Cost: d.Cost, LowerBound: d.LowerBound, Gap: d.Gap, Engine: d.Engine,
		Rejected: d.Rejected, RejectedInputs: d.RejectedInputs, RejectedDisturbances: d.RejectedDisturbances,
		Threats: d.Threats, Outside: d.Outside,
		Late: d.Late, Seconds: d.Elapsed.Seconds(), State: d.State, Load: d.Load, Offset: d.Offset, Predicted: d.Predicted,
	}
	if d.Stable || d.Unproved != "" {
		r.Stable, r.Unproved = &d.Stable, d.Unproved
	}
	if d.Fault != nil {
		r.Fault = d.Fault.Error()
	}
	return r
}

// lineOptions write null for NaN and the infinities.
var lineOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.WithMarshalers(json.MarshalToFunc(
	func(enc *jsontext.Encoder, x float64) error {
		if !ocp.Finite(x) {
			return enc.WriteToken(jsontext.Null)
		}
		return enc.WriteToken(jsontext.Float(x))
	})))

func encodeLine[T *reply | map[string]string](answer T) []byte {
	line, _ := json.Marshal(answer, lineOptions) // with these options no value of either type can fail
	return append(line, '\n')
}
