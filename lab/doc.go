// Package lab tests kubeseam against a real API server, real node programs, moto and
// the real AWS controllers. Its tests run only through the script lab/run.
package lab
