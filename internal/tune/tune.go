// Package tune fits a gateway's process to its job, which is to pass small messages
// on with little delay and to sit in little memory. The library leaves a process as it is.
package tune
