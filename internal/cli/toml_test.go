package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestAPlanGivesNumbersAndTimesAsTyped(t *testing.T) {
	const typed = "1.10 2.0 +49301234 0o755 0xFF 2024_01 1e3 inf -0 5 true 2027-01-04T10:00:00Z 2027-01-04 10:00:00.50"
	job, err := planFrom(t, "name = 1.0\nurgency = 7_0\n[[step]]\nservice = 'a'\nsite = 2.10\ntimeout = 1_000\nretries = 3.0\nmemory = 16_777_216\n"+
		"args = [\n"+strings.ReplaceAll(typed, " ", ", # 1.0\n")+"]\nenv = { PY = 3.10, AT = 2027-01-04 10:00:00 }")
	if err != nil {
		t.Fatal(err)
	}
	s := job.Steps[0]
	if got := strings.Join(s.Args, " "); got != typed {
		t.Errorf("the arguments are %s", got)
	}
	if got := fmt.Sprintf("%s %s %q", job.Name, s.Site, s.Env); got != `1.0 2.10 ["AT=2027-01-04 10:00:00" "PY=3.10" "A=flag"]` {
		t.Errorf("the texts are %s", got)
	}
	if got := fmt.Sprint(*job.Urgency, s.Timeout, s.Retries, s.Memory); got != "70 16m40s 3 16777216" {
		t.Errorf("the numbers are %s", got)
	}
}

func TestAConfigurationGivesNumbersAndTimesAsTyped(t *testing.T) {
	t.Chdir(t.TempDir())
	const text = "name = 2027-01-04T10:00:00Z\nlabel = [3.10, 0o7]\nurgency = 7_0\nmemory = 16_777_216\nonce = true\n[env]\nPY = 3.10"
	if err := os.WriteFile("run.toml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd, err := parsed("run --config run.toml")
	if err != nil {
		t.Fatal(err)
	}
	for flag, want := range map[string]string{
		"name": "2027-01-04T10:00:00Z", "label": "[3.10,0o7]", "env": "[PY=3.10]", "urgency": "70", "memory": "16MiB", "once": "true",
	} {
		if got := cmd.Flag(flag).Value.String(); got != want {
			t.Errorf("--%s is %s; want %s", flag, got, want)
		}
	}
}
