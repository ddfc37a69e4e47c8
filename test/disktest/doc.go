// Package disktest gives tests on Linux a small disk that they can really fill.
package disktest
