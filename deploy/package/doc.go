// Package deb tests what `make dist` builds. It is no promise to other programs.
package deb
