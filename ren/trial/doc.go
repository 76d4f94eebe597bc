// Package trial tries reins on the rigs of package plant as a control engineer would.
// It logs a rig, trains on the log with no tuning, and controls the rig beside its PID.
// Its tests add faults, limits and economy, each with a goal; -seeds repeats them on other logs.
package trial
