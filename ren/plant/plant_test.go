package plant

import (
	"math"
	"testing"
)

// The only force on the cart and the pole together is u, so it alone changes their momentum.
func TestCartPoleObeysNewton(t *testing.T) {
	p := CartPole()
	x, next := []float64{0.3, -1, 2, 5}, make([]float64, 4)
	p.Step(next, x, []float64{7})
	linear, angular := (next[1]-x[1])/p.H, (next[3]-x[3])/p.H
	sin, cos := math.Sincos(x[2])
	if force := 1.1*linear + 0.05*(angular*cos-x[3]*x[3]*sin); math.Abs(force-7) > 1e-12 {
		t.Errorf("the momentum changes at %g", force)
	}
	if torque := 4.0/3*0.5*angular + linear*cos - 9.8*sin; math.Abs(torque) > 1e-12 {
		t.Errorf("the torques on the pole sum to %g", torque)
	}
}
