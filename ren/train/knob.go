package train

import (
	"os"
	"strconv"
)

func knob(name string, def float64) float64 {
	if x, err := strconv.ParseFloat(os.Getenv("K_"+name), 64); err == nil {
		return x
	}
	return def
}
