package baton

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// TokenInfo describes a token that can still be used. The cluster does not have the token itself.
type TokenInfo struct {
	// ID names the token to [Client.RevokeToken].
	ID string
	// Name is a pattern, for a fleet token.
	Name, Role string
	Allow      []string
	// Uses is how many identities it may enrol in all, and Used how many it has.
	Uses, Used int
	Expires    time.Time
}

// Tokens lists the tokens that can still be used, by name. It needs an admin.
func (c *Client) Tokens(ctx context.Context) ([]TokenInfo, error) {
	vouchers, err := c.vouchers(ctx)
	if err != nil {
		return nil, err
	}
	list := make([]TokenInfo, len(vouchers))
	for i, v := range vouchers {
		list[i] = TokenInfo{
			ID:      identity.TokenID(v.TokenKey),
			Name:    v.Name,
			Role:    identity.RoleName(v.Role),
			Allow:   v.Rights,
			Uses:    max(int(v.Uses), 1),
			Used:    int(v.Used),
			Expires: time.Unix(0, v.Expires),
		}
	}
	slices.SortFunc(list, func(a, b TokenInfo) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Expires.Compare(b.Expires)) })
	return list, nil
}

// RevokeToken makes a token useless, given its id or the token itself. Given a name or a fleet's pattern, it revokes
// every token for that. It needs an admin. The identities that a fleet token has enrolled stay.
func (c *Client) RevokeToken(ctx context.Context, which string) error {
	which = strings.TrimSpace(which)
	if token, err := identity.ParseToken(which); err == nil {
		which = identity.TokenID(identity.Spend(token, nil).TokenKey)
	}
	vouchers, err := c.vouchers(ctx)
	if err != nil {
		return err
	}
	vouchers = slices.DeleteFunc(vouchers, func(v *proto.Voucher) bool {
		return v.Name != which && !strings.EqualFold(identity.TokenID(v.TokenKey), which)
	})
	if len(vouchers) == 0 {
		return fault.NotFound.Errorf("no token that can still be used has the id or name %.40q; see `baton token list`", which)
	}
	for _, v := range vouchers {
		if err := c.order(ctx, &proto.Order{Body: &proto.Order_WithdrawToken{WithdrawToken: v.TokenKey}}); err != nil {
			return err
		}
	}
	return nil
}

// vouchers returns the hubs' records of the tokens that can still be used.
func (c *Client) vouchers(ctx context.Context) (all []*proto.Voucher, err error) {
	var after []byte
	for {
		reply, err := c.call(ctx, (&proto.ClusterFrame{Body: &proto.ClusterFrame_TokensAfter{TokensAfter: after}}).Frame())
		page := reply.GetCluster().GetTokens().GetVouchers()
		if err != nil || len(page) == 0 {
			return all, err
		}
		all = append(all, page...)
		after = page[len(page)-1].TokenKey
	}
}

// orderToken has the hubs record a new token.
func (c *Client) orderToken(ctx context.Context, v *proto.Voucher) error {
	if v.Uses != 0 {
		if err := identity.CheckFleetVoucher(v); err != nil {
			return err
		}
		return c.order(ctx, &proto.Order{Body: &proto.Order_CreateFleetToken{CreateFleetToken: v}})
	}
	if err := identity.CheckVoucher(v); err != nil {
		return err
	}
	return c.order(ctx, &proto.Order{Body: &proto.Order_CreateToken{CreateToken: v}})
}
