package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/reins/reins/cmd/internal/report"
	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren/dataset"
	"github.com/reins/reins/ren/plant"
	"github.com/reins/reins/ren/trial"
)

const demoRigTask = `# Hold the level of the surge tank. Run it with: reins control %[1]s.yaml --plant %[1]s --steps 800
model: %[1]s.json
horizon: %d
output_reference: %v
Jy: %v
Jdu: %v
u_min: %v
u_max: %v
`

// demoRig is a rig under reins and under its PID.
type demoRig struct {
	Name     string  `json:"name"`
	Error    float64 `json:"mean_error"`
	PIDError float64 `json:"pid_mean_error"`
	Offset   float64 `json:"offset"` // at the end, after the upset
}

// rig takes a noisy rig from its log to a rejected upset.
func (d *demo) rig(ctx context.Context) error {
	rig := plant.SurgeTank()
	rig.Steps = 2 * rig.UpsetAt
	model, err := trial.Train(ctx, rig, d.seed, d.threads)
	if err != nil {
		return unanswered(err)
	}
	ours, pid, err := trial.Compare(ctx, rig, model, d.seed)
	if err != nil {
		return unanswered(err)
	}
	d.result.Rig = demoRig{rig.Name, ours.MeanError(), pid.MeanError(), ours.Offset()}
	d.page.Heading("From a log to a rejected upset")
	d.page.Paragraph(fmt.Sprintf("A surge tank's level, in mm, integrates its flows and is read with noise. A model was learned from "+
		"its log with no tuning. The reference steps up, and at %g s the outflow rises, which nothing measures. "+
		"The mean error is %.2g mm, and that of a well-tuned PID %.2g mm.", float64(rig.UpsetAt)*rig.H, ours.MeanError(), pid.MeanError()))
	d.plotRig(rig, ours, pid)

	path := filepath.Join(d.folder, rig.Name)
	if err := dataTable(dataset.Log(rig, d.seed)).SaveCSV(path + ".csv"); err != nil {
		return err
	}
	if err := model.Save(path + ".json"); err != nil {
		return err
	}
	return files.Write(path+".yaml", func(w io.Writer) error {
		_, err := fmt.Fprintf(w, demoRigTask, rig.Name, rig.Horizon, rig.Reference(rig.Steps), rig.Jy, rig.Jdu, rig.UMin, rig.UMax)
		return err
	})
}

func (d *demo) plotRig(rig *plant.Rig, ours, pid *trial.Record) {
	series := func(name string, rows [][]float64, from int, dashed bool) report.Series {
		s := report.Series{Name: name, Dashed: dashed}
		for k := from; k < len(rows); k++ {
			s.X, s.Y = append(s.X, float64(k)*rig.H), append(s.Y, rows[k][0])
		}
		return s
	}
	levels := func(title string, from int) report.Plot {
		return report.Plot{Title: title, XLabel: "time (s)", YLabel: "level", Series: []report.Series{
			series("reins", ours.Outputs, from, false), series("PID", pid.Outputs, from, false), series("reference", ours.References, from, true),
		}}
	}
	const beforeUpset = 50
	d.page.Plots(
		report.Plot{Title: "The log", XLabel: "time (s)", YLabel: "level", Series: []report.Series{series("log", rig.Log(d.seed).Y, 0, false)}},
		levels("In closed loop", 0), levels("The upset", rig.UpsetAt-beforeUpset),
		report.Plot{Title: "The valve", XLabel: "time (s)", YLabel: "%", Series: []report.Series{
			series("reins", ours.Inputs, 0, false), series("PID", pid.Inputs, 0, false),
		}})
}
