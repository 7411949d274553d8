// Package scenario tests Thymus from end to end: the real proxy, engine and database, on a
// clock of their own, between scripted clients and a scripted model. It has only tests.
package scenario
