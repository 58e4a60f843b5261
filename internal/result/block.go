package result

import (
	"cmp"
	"encoding/base64"
	"errors"
	"os"
	"path"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
)

// SaveBlock writes a block's data, else its text, to a new private file in dir
// and returns its path. It never replaces a file. The server chooses neither
// the folder nor an extension that a system would run.
func SaveBlock(dir string, block protocol.Block) (string, error) {
	data, otherwise := []byte(block.Text), ".txt"
	if block.Data != "" {
		var err error
		if data, err = decodeBase64(block.Data); err != nil {
			return "", fault.New(fault.ServerError, "the server sent data that is not base64: %w", err).
				WithRan(fault.RanYes).WithHint("see what it sent with --json")
		}
		otherwise = ".bin"
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, fileStem(block)+"-*"+cmp.Or(extension(block.MIMEType), otherwise))
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

// decodeBase64 also takes what servers send by mistake: a data: URL, the URL
// alphabet, and no padding.
func decodeBase64(encoded string) ([]byte, error) {
	if strings.HasPrefix(encoded, "data:") {
		_, encoded, _ = strings.Cut(encoded, ",")
	}
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(encoded, "-_") {
		encoding = base64.RawURLEncoding
	}
	return encoding.DecodeString(strings.TrimRight(encoded, "=\r\n "))
}

func fileStem(block protocol.Block) string {
	const longest = 48
	name := path.Base(cmp.Or(block.URI, block.Type))
	words := strings.FieldsFunc(strings.TrimSuffix(name, path.Ext(name)), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_'
	})
	stem := cmp.Or(strings.Join(words, "-"), "data")
	return stem[:min(len(stem), longest)]
}

// extension does not ask the system's MIME table, which differs between
// machines and knows the types of programs too.
func extension(mimeType string) string {
	mimeType, _, _ = strings.Cut(strings.ToLower(mimeType), ";")
	family, subtype, _ := strings.Cut(strings.TrimSpace(mimeType), "/")
	switch subtype = strings.TrimPrefix(subtype, "x-"); subtype {
	case "png", "gif", "webp", "bmp", "tiff", "avif", "heic", "wav", "ogg", "flac", "aac", "opus", "mp3", "mp4", "webm",
		"pdf", "json", "xml", "yaml", "zip", "tar", "csv", "html":
		return "." + subtype
	case "jpeg", "jpg":
		return ".jpg"
	case "svg+xml":
		return ".svg"
	case "wave":
		return ".wav"
	case "gzip":
		return ".gz"
	case "markdown":
		return ".md"
	case "mpeg":
		if family == "audio" {
			return ".mp3"
		}
		return ".mpeg"
	case "vnd.openxmlformats-officedocument.wordprocessingml.document":
		return ".docx"
	case "vnd.openxmlformats-officedocument.spreadsheetml.sheet":
		return ".xlsx"
	case "vnd.openxmlformats-officedocument.presentationml.presentation":
		return ".pptx"
	}
	if family == "text" {
		return ".txt"
	}
	return ""
}
