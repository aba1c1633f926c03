package auction

import (
	"cmp"
	"crypto/ed25519"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
)

// The purposes of this package's signatures.
const (
	ForAct   identity.Purpose = "baton auction"
	ForLink  identity.Purpose = "baton auction link"
	ForProof identity.Purpose = "baton auction proof"
)

const (
	// NonceBytes is the length of an act's nonce, which keeps an amount from being guessed from a hash.
	NonceBytes = 16

	maxPicture     = 16 << 20
	maxTitle       = 1 << 10
	maxDescription = 32 << 10
	maxPictures    = 64
	maxIncrements  = 256
	maxInvited     = 1024
	maxDecimals    = 4
)

// CheckName returns an error unless name can be an auction's. A guest's right names the auction, so it cannot have a star.
func CheckName(name string) error {
	if strings.Contains(name, "*") {
		return fault.Invalid.Errorf("the auction name %q has a *, which stands for any text in a right; choose another", name)
	}
	return names.Check("auction", name)
}

// Decode returns the act in a signed payload, if it is well formed. It does not look at the signature.
func Decode(signed *proto.Signed) (*proto.AuctionAct, error) {
	act := new(proto.AuctionAct)
	if size := len(signed.GetPayload()); size > MaxAct {
		return nil, fault.TooLarge.Errorf("the request has %d bytes, and the limit is %d; send it in parts", size, MaxAct)
	}
	if err := proto.Unmarshal(signed.GetPayload(), act); err != nil {
		return nil, fault.Protocol.Errorf("the signed request is malformed: %w", err)
	}
	return act, Check(act)
}

// Check returns an error if an act is malformed, whatever the state.
func Check(act *proto.AuctionAct) error {
	if err := CheckName(act.Auction); err != nil {
		return err
	}
	// Every act names its auction's incarnation, but for the one that creates it.
	creates := act.GetCreate() != nil
	if len(act.Nonce) != NonceBytes || (act.Incarnation == 0) != creates {
		return fault.Protocol.Errorf("an act needs a nonce of %d bytes, and the incarnation of its auction", NonceBytes)
	}
	ownBid := act.GetBid() != nil && act.GetBid().Bidder == ""
	if act.Bearer && act.GetJoin() == nil && !ownBid {
		return fault.Denied.Errorf("a bearer key can only join an auction and bid for its own identity; use credentials from `baton login`")
	}
	switch body := act.Body.(type) {
	case nil:
		return errNotUnderstood()
	case *proto.AuctionAct_Bid_:
		return CheckBid(body.Bid)
	case *proto.AuctionAct_Create_:
		c := body.Create
		return cmp.Or(CheckTerms(c.Terms), checkTime(c.Add.GetCloses()), checkNames(slices.Concat(c.Clerks, c.Invited)))
	case *proto.AuctionAct_Add_:
		return checkTime(body.Add.Closes)
	case *proto.AuctionAct_Start_:
		return checkTime(body.Start.Closes)
	case *proto.AuctionAct_Extend_:
		if !timed(body.Extend.Closes) {
			return fault.Invalid.Errorf("say how much longer the lot has, or its new closing time")
		}
		return checkTime(body.Extend.Closes)
	case *proto.AuctionAct_Void_:
		return checkVoid(body.Void)
	case *proto.AuctionAct_Confirmed_:
		return checkConfirmed(body.Confirmed)
	case *proto.AuctionAct_Call_:
		return checkCall(body.Call)
	case *proto.AuctionAct_Describe_:
		return checkLabels(body.Describe.Name, body.Describe.Contact)
	case *proto.AuctionAct_Pay_:
		return checkPay(body.Pay)
	case *proto.AuctionAct_VoidPayment_:
		return checkVoidPayment(body.VoidPayment)
	case *proto.AuctionAct_Invite_:
		return checkNames(body.Invite.Names)
	case *proto.AuctionAct_Link_:
		if len(body.Link.Key) != ed25519.PublicKeySize || proto.AuctionLink_Kind_name[int32(body.Link.Kind)] == "" {
			return fault.Protocol.Errorf("the link's key or kind is malformed")
		}
	}
	return nil
}

func errNotUnderstood() error {
	return fault.Protocol.Errorf("this act is not understood here; the client may be a newer baton")
}

func checkVoid(void *proto.AuctionAct_Void) error {
	if strings.TrimSpace(void.Why) == "" {
		return fault.Invalid.Errorf("a bid is voided with a reason, for the record; give one with --why")
	}
	return checkText("the reason", void.Why, maxTitle)
}

// CheckBid returns an error if a bid is malformed.
func CheckBid(bid *proto.AuctionAct_Bid) error {
	if bid.Bidder != "" {
		if err := names.Check("bidder", bid.Bidder); err != nil {
			return err
		}
	}
	return cmp.Or(names.Check("lot", bid.Lot), checkAmounts(bid.Amount))
}

func checkNames(who []string) error {
	if len(who) > maxInvited {
		return fault.TooLarge.Errorf("that is %d names, and the limit is %d; invite them in parts", len(who), maxInvited)
	}
	for _, name := range who {
		if err := names.Check("identity", name); err != nil {
			return err
		}
	}
	return nil
}

func checkAmounts(amounts ...int64) error {
	if slices.Min(amounts) < 0 || slices.Max(amounts) > MaxAmount {
		return fault.Invalid.Errorf("an amount must be from 0 to %d of the currency's smallest unit", MaxAmount)
	}
	return nil
}

func checkText(what, text string, limit int) error {
	switch {
	case len(text) > limit:
		return fault.TooLarge.Errorf("%s has %d bytes, and the limit is %d; shorten it", what, len(text), limit)
	case !utf8.ValidString(text):
		return fault.Invalid.Errorf("%s is not UTF-8", what)
	}
	return nil
}

func checkTime(t *proto.AuctionTime) error {
	if t.GetAt() < 0 || (t.GetAt() != 0 && t.GetAfter() != 0) {
		return fault.Invalid.Errorf("a closing time is either a moment to come or a duration")
	}
	return checkDurations(t.GetAfter())
}

func checkDurations(durations ...int64) error {
	if slices.Min(durations) < 0 || slices.Max(durations) > horizon {
		return fault.Invalid.Errorf("a duration must be from 0 to ten years")
	}
	return nil
}

// CheckTerms returns an error unless an auction could have these terms.
func CheckTerms(t *proto.AuctionTerms) error {
	switch {
	case t == nil || proto.AuctionTerms_Kind_name[int32(t.Kind)] == "":
		return fault.Invalid.Errorf("that kind of auction is not known; use english, sealed, vickrey or reverse")
	case !isCurrencyCode(t.Currency) || t.Decimals > maxDecimals:
		return fault.Invalid.Errorf("the currency needs a code such as USD, and at most %d decimals", maxDecimals)
	case t.Stagger != 0 && !timed(t.Closes):
		return fault.Invalid.Errorf("a stagger needs the first lot's time; give --closes too")
	case len(t.Increments) > maxIncrements:
		return fault.TooLarge.Errorf("the table of steps has %d rows; the limit is %d", len(t.Increments), maxIncrements)
	}
	for i, row := range t.Increments {
		ascends := i == 0 || row.From > t.Increments[i-1].From
		if checkAmounts(row.From, row.Step-1) != nil || !ascends {
			return fault.Invalid.Errorf("row %d of the table of steps needs a step above 0, from an amount above that of the row before", i+1)
		}
	}
	return cmp.Or(checkTime(t.Closes), checkDurations(t.Stagger, t.SoftClose))
}

// isCurrencyCode reports whether text is three capital letters.
func isCurrencyCode(text string) bool {
	return len(text) == 3 && strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

// CheckLots returns an error unless all the lots could be added to an auction of that kind.
func CheckLots(kind proto.AuctionTerms_Kind, lots []*proto.AuctionLot) error {
	if len(lots) > MaxLots {
		return fault.TooLarge.Errorf("the catalogue has %d lots, and the limit is %d; split it between auctions", len(lots), MaxLots)
	}
	seen := make(map[string]bool, len(lots))
	for _, l := range lots {
		if err := checkLot(kind, l); err != nil {
			return err
		}
		if seen[l.Id] {
			return fault.Invalid.Errorf("two lots have the number %q; give one of them another", l.Id)
		}
		seen[l.Id] = true
	}
	return nil
}

func checkLot(kind proto.AuctionTerms_Kind, l *proto.AuctionLot) error {
	if err := names.Check("lot", l.Id); err != nil {
		return err
	}
	err := cmp.Or(
		checkText("the title", l.Title, maxTitle),
		checkText("the description", l.Description, maxDescription),
		checkAmounts(l.LowEstimate, l.HighEstimate, l.Start, l.Reserve, l.BuyNow),
		checkPictures(l.Pictures),
		checkPledges(kind, l),
	)
	switch {
	case err != nil:
	case l.BuyNow != 0 && kind != proto.AuctionTerms_ENGLISH:
		err = fault.Invalid.Errorf("only an english auction has buy-now prices; leave it out")
	case l.BuyNow != 0 && l.BuyNow < max(l.Start, l.Reserve):
		err = fault.Invalid.Errorf("the buy-now price is below the start price or the reserve; raise it, or leave it out")
	default:
		return nil
	}
	return fault.CodeOf(err).Errorf("lot %q: %w", l.Id, err)
}

// checkPicture allows only types that cannot hold a script.
func checkPicture(mediaType string, size uint64) error {
	allowed := []string{"image/jpeg", "image/png", "image/gif", "image/webp"}
	if size == 0 || size > maxPicture || !slices.Contains(allowed, mediaType) {
		return fault.Invalid.Errorf("a picture must be a JPEG, PNG, GIF or WebP file of at most %d MiB; convert it", maxPicture>>20)
	}
	return nil
}

// PictureType returns an image's media type, or an error if a lot cannot have it.
func PictureType(image []byte) (string, error) {
	mediaType := http.DetectContentType(image)
	return mediaType, checkPicture(mediaType, uint64(len(image)))
}

func checkPictures(pictures []*proto.AuctionPicture) error {
	if len(pictures) > maxPictures {
		return fault.TooLarge.Errorf("it has %d pictures; the limit is %d", len(pictures), maxPictures)
	}
	for _, p := range pictures {
		if err := cmp.Or(blob.Check(p.Blob), checkPicture(p.Type, p.Blob.GetSize())); err != nil {
			return err
		}
		if blob.Inline(p.Blob) {
			return fault.Invalid.Errorf("a picture must be uploaded, however small it is")
		}
	}
	return nil
}
