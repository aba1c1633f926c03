package baton

import "testing"

func TestAConsoleLinkLeadsWhereABrowserCanMakeAKey(t *testing.T) {
	for _, test := range []struct{ pages, dialled, want string }{
		{"https://baton.example.org", "127.0.0.1:7400", "https://baton.example.org"},
		{"http://127.0.0.1:8000", "127.0.0.1:7400", "http://127.0.0.1:8000"},
		{"http://depot:7400", "[::1]:7400", "http://[::1]:7400"},
		{"http://depot:7400", "localhost:7400", "http://localhost:7400"},
		{"http://depot:7400", "depot:7400", "https://depot:7400"},
	} {
		if got := secureOrigin(test.pages, test.dialled); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
