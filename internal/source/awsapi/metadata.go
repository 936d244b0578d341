package awsapi

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go/logging"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/userdata"
)

// A Self is what instance metadata is trusted for. Its host names follow DHCP, and are never read.
type Self struct {
	InstanceID string
	UserData   *machine.UserData
	From       fact.Origin
}

// Self returns the instance that kubeseam runs on. Later questions go to its region, unless the options name one.
func (a *Asker) Self(ctx context.Context) (Self, error) {
	if strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		return Self{}, errors.New(
			"only instance metadata tells which instance this is, and AWS_EC2_METADATA_DISABLED turns it off")
	}
	self := Self{From: fact.Origin{Source: "instance metadata", Live: true}}
	err := a.until(ctx, "read instance metadata", func(ctx context.Context) error {
		// A client that once got no token never asks for one again.
		client := imds.New(imds.Options{Retryer: sdk.NopRetryer{}, Logger: logging.Nop{}})
		identity, err := client.GetInstanceIdentityDocument(ctx, nil)
		if err != nil {
			return transient{errors.New(rootCause(err) + "; this has to run on an EC2 instance whose metadata endpoint is on")}
		} else if identity.InstanceID == "" {
			return errors.New("its identity document names no instance")
		}
		data, err := ownUserData(ctx, client)
		if err != nil {
			return transient{errors.New("user data: " + rootCause(err))}
		}
		self.InstanceID, self.UserData = identity.InstanceID, userdata.Embedded(data, fact.Origin{
			Source: "the instance's user data", Live: true,
		})
		a.Region, a.onNode = cmp.Or(a.Region, identity.Region), true
		return nil
	})
	return self, err
}

func ownUserData(ctx context.Context, client *imds.Client) (string, error) {
	reply, err := client.GetUserData(ctx, nil)
	var status interface{ HTTPStatusCode() int }
	if errors.As(err, &status) && status.HTTPStatusCode() == http.StatusNotFound {
		return "", nil
	} else if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(reply.Content, userdata.MaxSize))
	return string(data), errors.Join(err, reply.Content.Close())
}
