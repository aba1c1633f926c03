package cli

import (
	"io"
	"regexp"
)

// secretWord matches a token or a bearer key. An error can quote one that was given in the wrong place, such as in --join.
var secretWord = regexp.MustCompile(`(baton(?:key)?1_)[\w-]{32,}`)

// hideSecrets keeps only the prefix of each token and bearer key in text, which is enough to show the mistake.
func hideSecrets(text string) string { return secretWord.ReplaceAllString(text, "${1}HIDDEN") }

// discreetWriter hides secrets from a log, which gives it a whole line at a time.
type discreetWriter struct{ to io.Writer }

func (w discreetWriter) Write(line []byte) (int, error) {
	if _, err := io.WriteString(w.to, hideSecrets(string(line))); err != nil {
		return 0, err
	}
	return len(line), nil
}

// logsToTerminal reports whether a person is watching standard error. Anything else may be kept, and read by others.
func (a *app) logsToTerminal() bool { return isTerminal(a.stderr) }
