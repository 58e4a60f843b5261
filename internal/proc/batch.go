package proc

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// This file holds the rules of Windows that are plain text, so that they are tested everywhere.

// withExtensions lists the files that path may mean under a PATHEXT value. The
// bare name counts only when it has such an extension: npm puts a shell script
// called npx beside npx.cmd.
func withExtensions(path, pathext string) (names []string) {
	for extension := range strings.SplitSeq(strings.ToLower(cmp.Or(pathext, ".COM;.EXE;.BAT;.CMD")), ";") {
		switch {
		case !slices.Contains([]string{".com", ".exe", ".bat", ".cmd"}, extension):
			// Others, such as .js, open by file association and cannot be started.
		case strings.HasSuffix(strings.ToLower(path), extension):
			return []string{path}
		default:
			names = append(names, path+extension)
		}
	}
	return names
}

func isBatch(path string) bool {
	path = strings.ToLower(path)
	return strings.HasSuffix(path, ".cmd") || strings.HasSuffix(path, ".bat")
}

var errLineBreak = errors.New("a batch file cannot take an argument that holds a line break")

// batchCommandLine makes cmd.exe run a batch file with every argument intact.
func batchCommandLine(path string, args []string) (string, error) {
	words := make([]string, 0, 1+len(args))
	for _, word := range append([]string{path}, args...) {
		if strings.ContainsAny(word, "\r\n\x00") {
			return "", errLineBreak
		}
		words = append(words, quoteForBatch(word))
	}
	return `cmd.exe /e:ON /v:OFF /d /s /c "` + strings.Join(words, " ") + `"`, nil
}

// quoteForBatch satisfies two readers: cmd.exe, for which a backslash escapes
// nothing, and the program to which the batch file passes its arguments.
func quoteForBatch(word string) string {
	const plain = `abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789#$*+-./:?@\_`
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	quoted := []byte{'"'}
	backslashes := 0
	for _, c := range []byte(word) {
		switch c {
		case '"':
			// A doubled quote leaves cmd.exe inside the quotes, where & and | are text.
			quoted = append(quoted, strings.Repeat(`\`, backslashes)+`"`...)
		case '%':
			// An empty slice of %cd% follows the sign, so that no %NAME% can form.
			quoted = append(quoted, "%%cd:~,"...)
		}
		quoted = append(quoted, c)
		if backslashes++; c != '\\' {
			backslashes = 0
		}
	}
	return string(quoted) + strings.Repeat(`\`, backslashes) + `"`
}
