package catalogue

import (
	"fmt"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func TestAnAccentIsReadWhereverItFirstComes(t *testing.T) {
	plain := "Lot,Title\n"
	for i := range 500 {
		plain += fmt.Sprintf("%d,Vase\n", i)
	}
	for name, e := range map[string]encoding.Encoding{
		"UTF-8": unicode.UTF8, "UTF-8 with a mark": unicode.UTF8BOM, "Windows-1252": charmap.Windows1252,
		"UTF-16LE": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, title := range []string{"Café", "€5 “voucher”", "„Spaß“"} {
			lots, err := readLots(encoded(e, plain+"last,"+title), usd)
			if err != nil || lots[500].Title != title {
				t.Errorf("%s: %q is misread, or refused: %v", name, title, err)
			}
		}
	}
	if lots, err := readLots([]byte("Lot,Title\n1,Caf\uFFFD"), usd); err != nil || lots[0].Title != "Caf\uFFFD" {
		t.Errorf("a replacement character in the file itself: got %v, %v", lots, err)
	}
}
