// Package keeper is the small process that stands between a server and its owner
// on Unix, so that the server and its descendants end even when the owner is killed.
//
// The keeper is the owner's own binary, started again with [Marker] in its
// environment and taken over by this package's init function. On Linux the
// package must depend on nothing but syscall: Go initialises ready packages in
// import-path order, so it then runs before every library that needs os or fmt.
//
// The owner passes five descriptors from 3 up: the control pipe, the report pipe,
// and the server's stdin, stdout and stderr. It writes a [Command] to the control
// pipe and holds it open; its end is the order to stop. The keeper writes each
// [Report] as it happens, and exits when the last descendant has gone.
package keeper
