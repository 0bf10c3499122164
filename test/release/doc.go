// Package release tests each way of getting Pith, from outside the checkout.
package release
