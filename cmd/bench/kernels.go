package main

import (
	_ "embed"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sys/cpu"
)

//go:embed openblas/timer.c
var openBLASTimer []byte

const (
	// kernelSeconds is how long one process repeats a routine.
	kernelSeconds = "0.05"
	// largestSlowOrder is the last order at which the portable kernels are timed.
	largestSlowOrder = 960
)

// A kernelRoutine does flops·n³ operations at order n.
type kernelRoutine struct {
	name  string
	flops float64
	eigen bool // too slow for the portable kernels and for the largest order; its operations are those of the reduction alone
}

func kernelRoutines() []kernelRoutine {
	return []kernelRoutine{
		{"gemm", 2, false}, {"syrk", 1, false}, {"trsm", 1, false}, {"cholesky", 1.0 / 3, false},
		{"eigen/20", 4.0 / 3, true}, {"eigen/2", 4.0 / 3, true}, {"eigen/1", 4.0 / 3, true},
	}
}

// A kernelTiming is what a timer prints. The sum of the result's entries is its checksum.
type kernelTiming struct {
	Seconds, Sum float64
	Kernels      string
}

// The columns of a row of timings. The last two are on one core.
const (
	reinsOneCore = iota
	openBLASOneCore
	reinsAllCores
	openBLASAllCores
	reinsAVX2
	reinsPortable
)

func runKernels(b *bench) error {
	commands, err := b.kernelTimers()
	if err != nil {
		return err
	}
	t := b.table("GFLOP/s", "reins", "OpenBLAS", "ratio", "reins, all cores", "OpenBLAS, all cores", "ratio", "AVX2", "portable")
	var oneCore, allCores worstCase
	var row []kernelTiming
	for _, routine := range kernelRoutines() {
		for _, n := range []int{16, 48, 100, 240, 512, 960, 2000, 4000} {
			name := fmt.Sprintf("%s %d", routine.name, n)
			if !b.selected(name) || routine.eigen && n > 2000 {
				continue
			}
			if row, err = b.timeKernels(commands, routine, n); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			speed := func(column int) string { return gigaflops(routine.flops*math.Pow(float64(n), 3), row[column].Seconds) }
			ratio := func(theirs, ours int) float64 { return row[theirs].Seconds / row[ours].Seconds }
			one, all := ratio(openBLASOneCore, reinsOneCore), ratio(openBLASAllCores, reinsAllCores)
			t.row(name, speed(reinsOneCore), speed(openBLASOneCore), times(one), speed(reinsAllCores), speed(openBLASAllCores), times(all),
				speed(reinsAVX2), speed(reinsPortable))
			oneCore.note(name, one)
			allCores.note(name, all)
		}
	}
	if row != nil {
		b.printf("\nOne core unless stated. Kernels: %s in reins, %s in OpenBLAS.\n\n", row[reinsOneCore].Kernels, row[openBLASOneCore].Kernels)
	}
	oneCore.report(b, "Worst against OpenBLAS on one core", 0.9)
	allCores.report(b, "Worst against OpenBLAS on all cores", 0.9)
	return nil
}

func gigaflops(flops, seconds float64) string {
	if seconds == 0 {
		return noValue
	}
	return fmt.Sprintf("%.1f", flops/seconds/1e9)
}

// kernelTimers builds the timers and returns each column's arguments to env. Those of a missing peer are nil.
func (b *bench) kernelTimers() ([][]string, error) {
	timer, peer, source := b.scratchPath("kerneltimer"), b.scratchPath("openblas"), b.scratchPath("openblas.c")
	build := exec.CommandContext(b.ctx, "go", "build", "-o", timer, "github.com/reins/reins/cmd/bench/kerneltimer")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the timer: %w\n%s", err, output)
	}
	commands := [][]string{
		reinsOneCore:  {"GOMAXPROCS=1", timer},
		reinsAllCores: {timer},
		reinsPortable: {"GOMAXPROCS=1", "GODEBUG=cpu.avx2=off", timer},
	}
	if cpu.X86.HasAVX512F {
		commands[reinsAVX2] = []string{"GOMAXPROCS=1", "GODEBUG=cpu.avx512f=off", timer}
	}
	if err := os.WriteFile(source, openBLASTimer, 0o600); err != nil {
		return nil, err
	}
	if err := exec.CommandContext(b.ctx, "cc", "-O2", "-o", peer, source, "-lopenblas", "-lm").Run(); err != nil {
		b.printf("OpenBLAS is skipped: it needs a C compiler and libopenblas-dev (%v)\n", err)
		return commands, nil
	}
	commands[openBLASOneCore] = []string{"OPENBLAS_NUM_THREADS=1", peer}
	commands[openBLASAllCores] = []string{"OPENBLAS_NUM_THREADS=" + strconv.Itoa(runtime.GOMAXPROCS(0)), peer}
	return commands, nil
}

// timeKernels runs the timers in turn for up to -repeat rounds, keeps the best time of each, and compares their results.
func (b *bench) timeKernels(commands [][]string, routine kernelRoutine, n int) ([]kernelTiming, error) {
	row := make([]kernelTiming, len(commands))
	for round, total := 0, 0.0; round == 0 || round < b.repeat && total < repeatSeconds; round++ {
		for column, command := range commands {
			if command == nil || column == reinsPortable && (round > 0 || n > largestSlowOrder || routine.eigen) {
				continue
			}
			var timing kernelTiming
			e, err := b.execute("env", slices.Concat(command, []string{routine.name, strconv.Itoa(n), kernelSeconds}), false)
			if err = errors.Join(err, e.decode(&timing)); err != nil {
				return nil, err
			}
			if total += e.seconds; round == 0 || timing.Seconds < row[column].Seconds {
				row[column] = timing
			}
		}
	}
	for column, timing := range row {
		if want := row[reinsOneCore].Sum; timing.Seconds > 0 && !(math.Abs(timing.Sum-want) <= 1e-9*want) {
			b.wrong("%s %d: the checksum is %v, but %v from %v", routine.name, n, want, timing.Sum, commands[column])
		}
	}
	return row, nil
}
