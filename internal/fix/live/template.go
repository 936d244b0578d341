package live

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fix/apply"
)

func (a account) version(ctx context.Context, template, which string) (*types.LaunchTemplateVersion, error) {
	reply, err := a.EC2.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{
		LaunchTemplateId: &template, Versions: []string{which},
	})
	var found *types.LaunchTemplateVersion
	if err == nil && len(reply.LaunchTemplateVersions) > 0 {
		found = &reply.LaunchTemplateVersions[0]
	}
	made := a.made[template]
	switch {
	case made != nil && which == numberOf(made):
		return made, nil
	case found == nil:
		return nil, cmp.Or(err, apply.ErrGone)
	case made != nil && which == edit.Latest && sdk.ToInt64(found.VersionNumber) < sdk.ToInt64(made.VersionNumber):
		return made, nil
	}
	return found, nil
}

func numberOf(version *types.LaunchTemplateVersion) string {
	return strconv.FormatInt(sdk.ToInt64(version.VersionNumber), 10)
}

// restoredNote describes the version by which undo takes another back. Deleting that one would break whatever has come to name
// it.
func restoredNote(e edit.Edit) string { return "kubeseam undo: version " + e.Base + " again" }

// Versions never change, so the newest one's number and description tell all.
func (a account) readUserData(ctx context.Context, e edit.Edit) (edit.Value, error) {
	latest, err := a.version(ctx, e.Key(), edit.Latest)
	if err != nil {
		return edit.None, err
	}
	switch note := text(latest.VersionDescription); {
	case numberOf(latest) == e.Base || note == restoredNote(e):
		_, err := editedUserData(latest, e) // so that a run fails before its first change
		return e.Old, err
	case note == e.VersionNote():
		return e.New, nil
	}
	return edit.To("that of version " + numberOf(latest) + ", which is newer"), nil
}

// editedUserData returns it in base64. It may hold secrets, and so goes nowhere but back to EC2.
func editedUserData(version *types.LaunchTemplateVersion, e edit.Edit) (*string, error) {
	if data := version.LaunchTemplateData; data != nil {
		if script, err := base64.StdEncoding.DecodeString(text(data.UserData)); err == nil &&
			e.Substitution().Count(string(script)) == 1 {
			return new(base64.StdEncoding.EncodeToString([]byte(e.Substitution().Apply(string(script))))), nil
		}
	}
	return nil, edit.Refusal("the user data does not spell it out just once, as plain text; edit it by hand")
}

func (a account) writeUserData(ctx context.Context, e edit.Edit, to edit.Value) error {
	source, err := a.version(ctx, e.Key(), e.Base)
	if err != nil {
		return err
	}
	data, err := editedUserData(source, e)
	if err != nil {
		return err
	}
	note := e.VersionNote()
	if to == e.Old {
		data, note = source.LaunchTemplateData.UserData, restoredNote(e)
	}
	// A source version does not pass on the snapshots of its volumes, so those are given again.
	disks, err := disksOf(source)
	if err != nil {
		return err
	}
	reply, err := a.EC2.CreateLaunchTemplateVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: new(e.Key()), SourceVersion: &e.Base, VersionDescription: &note,
		LaunchTemplateData: &types.RequestLaunchTemplateData{UserData: data, BlockDeviceMappings: disks},
	})
	if err == nil && reply.LaunchTemplateVersion != nil {
		a.made[e.Key()] = reply.LaunchTemplateVersion
	}
	return err
}

// disksOf goes through JSON, since the reply's types and the request's have the same fields and will gain the same ones.
func disksOf(version *types.LaunchTemplateVersion) (disks []types.LaunchTemplateBlockDeviceMappingRequest, _ error) {
	raw, err := json.Marshal(version.LaunchTemplateData.BlockDeviceMappings)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(raw, &disks)
	return disks, err
}

// readChoice returns the value of an edit that chooses between the old version and the one made from it.
func (a account) readChoice(ctx context.Context, e edit.Edit, template, chosen string) (edit.Value, error) {
	version, err := a.version(ctx, template, chosen)
	if err != nil {
		return edit.None, err
	}
	if edit.IsVersionNote(text(version.VersionDescription), e.Old.Text) {
		return e.New, nil
	}
	return edit.To(numberOf(version)), nil
}

// numberFor returns the version that such an edit's value means.
func (a account) numberFor(ctx context.Context, e edit.Edit, template string, to edit.Value) (string, error) {
	if to == e.Old {
		return to.Text, nil
	}
	if made := a.made[template]; made != nil {
		return numberOf(made), nil
	}
	latest, err := a.version(ctx, template, edit.Latest)
	if err != nil {
		return "", err
	}
	if !edit.IsVersionNote(text(latest.VersionDescription), e.Old.Text) {
		return "", edit.Refusal("version " + numberOf(latest) + " is not the one that kubeseam made")
	}
	return numberOf(latest), nil
}

func (a account) readDefault(ctx context.Context, e edit.Edit) (edit.Value, error) {
	return a.readChoice(ctx, e, e.Key(), "$Default")
}

func (a account) writeDefault(ctx context.Context, e edit.Edit, to edit.Value) error {
	number, err := a.numberFor(ctx, e, e.Key(), to)
	if err == nil {
		_, err = a.EC2.ModifyLaunchTemplate(ctx, &ec2.ModifyLaunchTemplateInput{
			LaunchTemplateId: new(e.Key()), DefaultVersion: &number,
		})
	}
	return err
}

func (a account) readGroupVersion(ctx context.Context, e edit.Edit) (edit.Value, error) {
	group, err := a.scalingGroup(ctx, e.Key())
	switch {
	case err != nil:
		return edit.None, err
	case group.LaunchTemplate == nil || text(group.LaunchTemplate.LaunchTemplateId) != e.Field:
		return edit.To("that of another template"), nil
	}
	chosen := cmp.Or(text(group.LaunchTemplate.Version), "$Default")
	if strings.HasPrefix(chosen, "$") {
		return edit.To(chosen), nil
	}
	return a.readChoice(ctx, e, e.Field, chosen)
}

func (a account) writeGroupVersion(ctx context.Context, e edit.Edit, to edit.Value) error {
	number, err := a.numberFor(ctx, e, e.Field, to)
	if err == nil {
		_, err = a.Scaling.UpdateAutoScalingGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{
			AutoScalingGroupName: new(e.Key()),
			LaunchTemplate:       &scaling.LaunchTemplateSpecification{LaunchTemplateId: &e.Field, Version: &number},
		})
	}
	return err
}
