// Package deb tests what `make dist` builds.
package deb
