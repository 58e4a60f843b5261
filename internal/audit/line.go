package audit

import (
	"bytes"
	"strconv"
	"time"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// peek tells a call's two lines apart without parsing them. A quote inside a
// string is escaped, so these names cannot be forged by a value.
func peek(line []byte) (id []byte, over bool) {
	return idOf(line), bytes.Contains(line, []byte(`,"outcome":"`))
}

func idOf(line []byte) (id []byte) {
	if _, rest, ok := bytes.Cut(line, []byte(`,"id":"`)); ok {
		id, _, _ = bytes.Cut(rest, []byte(`"`))
	}
	return id
}

// parseLine is several times faster than reflection, which counts on a full trail.
func parseLine(line []byte) Record {
	r := Record{Outcome: Unfinished}
	for name, value := range rawjson.Members(line) {
		switch string(name) {
		case "time":
			r.Time, _ = time.Parse(time.RFC3339Nano, rawjson.Text(value))
		case "id":
			r.ID = rawjson.Text(value)
		case "kind":
			r.Kind = Kind(rawjson.Text(value))
		case "session":
			r.Session = rawjson.Text(value)
		case "route":
			r.Route = rawjson.Text(value)
		case "server":
			r.Server = rawjson.Text(value)
		case "tool":
			r.Tool = rawjson.Text(value)
		case "decision":
			r.Decision = rawjson.Text(value)
		case "rule":
			r.Rule = rawjson.Text(value)
		case "decidedBy":
			r.DecidedBy = rawjson.Text(value)
		case "argumentBytes":
			r.ArgumentBytes, _ = strconv.Atoi(string(value))
		case "argumentDigest":
			r.ArgumentDigest = rawjson.Text(value)
		case "outcome":
			r.Outcome = Status(rawjson.Text(value))
		case "durationMs":
			r.DurationMs, _ = strconv.ParseFloat(string(value), 64)
		case "resultBytes":
			r.ResultBytes, _ = strconv.Atoi(string(value))
		case "errorCode":
			r.ErrorCode = rawjson.Text(value)
		}
	}
	return r
}
