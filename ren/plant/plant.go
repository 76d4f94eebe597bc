package plant

import (
	"fmt"
	"math"
)

// Plant is a continuous-time system that is stepped by forward Euler.
type Plant struct {
	Name           string
	States, Inputs []string
	// StateBox and InputBox bound the magnitude of each signal in the region
	// that models of the plant are trained on.
	StateBox, InputBox []float64
	H                  float64 // the step
	// Step stores x + H·f(x, u) in next, which may be x. Angles are not wrapped.
	Step func(next, x, u []float64)
}

const step = 0.05

// ByName returns the plant called pendulum or cartpole.
func ByName(name string) (Plant, error) {
	for _, p := range []Plant{Pendulum(), CartPole()} {
		if p.Name == name {
			return p, nil
		}
	}
	return Plant{}, fmt.Errorf("unknown plant %q: use pendulum or cartpole", name)
}

// Pendulum returns a damped pendulum driven by a torque; θ = 0 is hanging.
func Pendulum() Plant {
	const gravity, damping = 9.81, 0.5
	return Plant{
		Name: "pendulum", States: []string{"theta", "omega"}, Inputs: []string{"u"},
		StateBox: []float64{math.Pi, 8}, InputBox: []float64{5}, H: step,
		Step: func(next, x, u []float64) {
			theta, omega := x[0], x[1]
			next[0] = theta + step*omega
			next[1] = omega + step*(-gravity*math.Sin(theta)-damping*omega+u[0])
		},
	}
}

// CartPole returns a pole on a cart that is pushed by a force; θ = 0 is upright.
func CartPole() Plant {
	const gravity, poleMass, totalMass, halfLength = 9.8, 0.1, 1.1, 0.5
	return Plant{
		Name: "cartpole", States: []string{"p", "v", "theta", "omega"}, Inputs: []string{"u"},
		StateBox: []float64{2.4, 3, math.Pi, 8}, InputBox: []float64{10}, H: step,
		Step: func(next, x, u []float64) {
			p, v, theta, omega := x[0], x[1], x[2], x[3]
			sin, cos := math.Sincos(theta)
			push := (u[0] + poleMass*halfLength*omega*omega*sin) / totalMass
			angular := (gravity*sin - push*cos) / (halfLength * (4.0/3 - poleMass*cos*cos/totalMass))
			next[0] = p + step*v
			next[1] = v + step*(push-poleMass*halfLength*angular*cos/totalMass)
			next[2] = theta + step*omega
			next[3] = omega + step*angular
		},
	}
}
