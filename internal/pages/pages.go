// Package pages lets a long-lived process put down the parts of the program that it used only to start.
//
// The keeper uses it, so it must import nothing but syscall; see package keeper.
package pages
