// Package disktest gives tests on Linux a small disk that they can really fill. It is no promise to other programs.
package disktest
