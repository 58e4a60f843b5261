//go:build unix

package keeper

const (
	markerName  = "TOOLPOST_KEEPER"
	markerValue = "1"

	// Marker is the environment entry that turns a process into a keeper.
	Marker = markerName + "=" + markerValue
	// Name is what ps shows. It avoids the owner's name, so that killing the owner
	// by name leaves the keeper to clean up.
	Name = "mcp-keeper"
)

// Command is the program to run. It travels by pipe to keep secrets out of ps.
type Command struct {
	Path      string
	Argv, Env []string
}

// Encode returns what the owner writes to the control pipe.
func (c Command) Encode() []byte {
	var out []byte
	for _, list := range [][]string{{c.Path}, c.Argv, c.Env} {
		out = appendNumber(out, len(list))
		for _, text := range list {
			out = append(appendNumber(out, len(text)), text...)
		}
	}
	return out
}

// decodeCommand undoes Encode. read returns exactly the number of bytes asked for.
func decodeCommand(read func(n int) []byte) Command {
	var lists [3][]string
	for i := range lists {
		for range number(read(numberSize)) {
			lists[i] = append(lists[i], string(read(number(read(numberSize)))))
		}
	}
	return Command{Path: lists[0][0], Argv: lists[1], Env: lists[2]}
}

// Event is what a Report tells of.
type Event byte

// The events, and the meaning of a Report's Value for each.
const (
	Started Event = iota + 1 // the server's process id
	Failed                   // the errno of a start that failed
	Exited                   // the server's wait status
)

// Report is one record on the report pipe.
type Report struct {
	Event Event
	Value int
}

// ReportSize is the length of an encoded Report.
const ReportSize = 1 + numberSize

// DecodeReport reads one record.
func DecodeReport(record [ReportSize]byte) Report {
	return Report{Event: Event(record[0]), Value: number(record[1:])}
}

func (r Report) encode() []byte { return appendNumber([]byte{byte(r.Event)}, r.Value) }

const numberSize = 4

func appendNumber(out []byte, n int) []byte {
	return append(out, byte(n), byte(n>>8), byte(n>>16), byte(n>>24))
}

func number(b []byte) int { return int(b[0]) | int(b[1])<<8 | int(b[2])<<16 | int(b[3])<<24 }
