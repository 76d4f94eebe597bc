// Package train fits RENs to data, and scores them in free runs.
//
// Fit standardises the data, starts from the best linear model, and minimises a
// least-squares loss by Levenberg-Marquardt steps in a free parametrisation, so
// that every iterate has its guarantee. Whatever the options leave open, it
// chooses by racing candidates on held-out samples. The model that it returns,
// and the guarantee, are in the data's units.
package train
