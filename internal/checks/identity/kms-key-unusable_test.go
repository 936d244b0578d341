package identity

import (
	"slices"
	"testing"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func init() {
	scenarios[keyUnusable] = slices.Concat(groupKeyScenarios, controllerKeyScenarios, secretsKeyScenarios)
}

const volumeActions = "kms:CreateGrant kms:Decrypt kms:GenerateDataKeyWithoutPlaintext"

// keyed builds a cluster whose region encrypts nothing by default, and that has DiskKey with the default policy.
func keyed(build func(*Stateful), changes ...func(*Cluster)) func() *Cluster {
	base := func() *Cluster {
		c := NewStateful()
		c.Described()["health"] = HealthIssues()
		build(c)
		return c.Done()
	}
	return With(With(base, EBSDefaults(false, "alias/aws/ebs"), Key(DiskKey, "Enabled", DeferToIAM())), changes...)
}

func managedWorkers(c *Stateful) { c.AddManagedGroup("workers", "a", "b", "c") }

func ownWorkers(c *Stateful) { c.AddScalingGroup("workers", "a", "b", "c") }

var (
	onDiskKey     = LaunchWith("workers", KeyARN(DiskKey))
	admitsScaling = Key(DiskKey, "Enabled", DeferToIAM(), To(AutoScalingRole, Allow(volumeActions, "*")))
	listsDiskKey  = File("aws/kms-list-keys.json", Object{"Keys": []Object{{"KeyId": DiskKey, "KeyArn": KeyARN(DiskKey)}}})
	namesDiskKey  = File(
		"aws/kms-list-aliases.json",
		Object{"Aliases": []Object{{"AliasName": "alias/disks", "TargetKeyId": DiskKey}}},
	)
)

func ownServiceRole(c *Cluster) {
	c.Extra["aws/scaling-groups.json"].(Object)["AutoScalingGroups"].([]Object)[0]["ServiceLinkedRoleARN"] = AutoScalingRole + "_prod"
}

func plansDisk(key any, more ...Change) func(*Cluster) {
	ebs := Object{"encrypted": "true", "kms_key_id": key}
	was := Object{"id": ID("lt", "workers"), "name": "workers", "latest_version": 1, "instance_type": "m6i.large"}
	return Plans(append(more, Updates("aws_launch_template.workers", was,
		Object{"block_device_mappings": []Object{{"device_name": "/dev/xvda", "ebs": []Object{ebs}}}}))...)
}

var groupKeyScenarios = []scenario{
	{
		Name: "the key leaves out Auto Scaling, and launches fail", Build: LockedOut, Want: check.Failed,
		Says: []string{"AWSServiceRoleForAutoScaling", "put-key-policy", "kms:GrantIsForAWSResource", "Client.InvalidKMSKey"},
	},
	{Name: "the key names Auto Scaling", Build: keyed(managedWorkers, onDiskKey, admitsScaling), Want: check.Passed},
	{
		Name: "a grant admits Auto Scaling", Want: check.Passed,
		Build: keyed(managedWorkers, onDiskKey, File("aws/kms-list-grants-"+DiskKey+".json", Object{"Grants": []Object{
			{
				"GranteePrincipal": AutoScalingRole,
				"Operations":       []string{"CreateGrant", "Decrypt", "GenerateDataKeyWithoutPlaintext"},
			},
		}})),
	},
	{
		Name:    "the key lacks only CreateGrant",
		Want:    check.Failed,
		Says:    []string{"kms:CreateGrant"},
		SaysNot: []string{"kms:Decrypt"},
		Build: keyed(managedWorkers, onDiskKey,
			Key(DiskKey, "Enabled", DeferToIAM(), To(AutoScalingRole, Allow("kms:Decrypt kms:GenerateDataKey*", "*")))),
	},
	{
		Name:  "the group has a service-linked role of its own",
		Want:  check.Failed,
		Says:  []string{"AWSServiceRoleForAutoScaling_prod"},
		Build: keyed(ownWorkers, onDiskKey, admitsScaling, ownServiceRole),
	},
	{
		Name: "an alias of the key", Want: check.Failed, Says: []string{"alias/disks", DiskKey},
		Build: keyed(managedWorkers, LaunchWith("workers", "alias/disks"), namesDiskKey),
	},
	{
		Name: "an alias that does not exist", Want: check.Failed, Says: []string{"alias/nodes does not exist"},
		Build: keyed(managedWorkers, LaunchWith("workers", "alias/nodes"), namesDiskKey),
	},
	{
		Name: "a key that is gone", Want: check.Failed, Says: []string{"does not exist"},
		Build: keyed(managedWorkers, LaunchWith("workers", KeyARN("11111111-2222-4333-8444-555555555555")), listsDiskKey),
	},
	{
		Name: "a key in another region", Want: check.Failed, Says: []string{"eu-west-1"},
		Build: keyed(managedWorkers, LaunchWith("workers", "arn:aws:kms:eu-west-1:"+Account+":key/"+DiskKey), admitsScaling),
	},
	{
		Name: "a key of another account", Want: check.Undecided, Says: []string{"account 444455556666"},
		Build: keyed(managedWorkers, LaunchWith("workers", "arn:aws:kms:"+Region+":444455556666:key/shared"), listsDiskKey),
	},
	{
		Name:  "the region's default key, for a group without a template",
		Want:  check.Failed,
		Says:  []string{"encryption by default"},
		Build: keyed(managedWorkers, EBSDefaults(true, KeyARN(DiskKey))),
	},
	{
		Name:  "a default key that nothing uses",
		Build: keyed(managedWorkers, EBSDefaults(false, KeyARN(DiskKey))),
		Want:  check.Passed,
	},
	{
		Name: "a default key that may be in use", Want: check.Undecided,
		Build: keyed(managedWorkers, EBSDefaults(false, KeyARN(DiskKey)), Without("aws/ebs-encryption.json")),
	},
	{Name: "AWS's own key", Build: keyed(managedWorkers, LaunchWith("workers", "")), Want: check.Passed},
	{
		Name:  "the key's grants are not read",
		Build: keyed(managedWorkers, onDiskKey, Without("aws/kms-list-grants-*")),
		Want:  check.Undecided,
	},
	{
		Name: "a plan gives the template the key", Want: check.Failed, Says: []string{"introduced"},
		Build: keyed(ownWorkers, plansDisk(KeyARN(DiskKey))),
	},
	{
		Name: "a plan gives it a new key that defers to IAM", Want: check.Failed, Says: []string{"aws_kms_key.disks"},
		Build: keyed(ownWorkers, plansDisk(Ref{"aws_kms_key.disks.arn", "aws_kms_key.disks"},
			Creates("aws_kms_key.disks", Object{"arn": Ref{}, "is_enabled": true, "policy": PolicyText(DeferToIAM())}))),
	},
	{
		Name:  "a plan gives it a key that is not known",
		Build: keyed(ownWorkers, plansDisk(Ref{"local.key"})),
		Want:  check.Undecided,
	},
}

// controlledBy gives the pod of a controller a role with the statements.
func controlledBy(pod string, statements ...Object) func(*Cluster) {
	return func(c *Cluster) {
		ReadsIAM(c)
		// All else is allowed, so that the key is the only fault.
		Role("controller", append(statements, Object{"Effect": "Allow", "NotAction": "kms:*", "Resource": "*"})...)(c)
		c.GiveRole("controller", c.Pod(pod))
	}
}

func karpenterOnDiskKey(c *Stateful) {
	_, class := c.AddKarpenter()
	class["spec"].(Object)["blockDeviceMappings"] = []Object{
		{"deviceName": "/dev/xvda", "ebs": Object{"encrypted": true, "kmsKeyID": DiskKey}},
	}
}

func classOnDiskKey(c *Stateful) {
	const image = "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.44.0"
	c.AddDeployment("ebs-csi-controller", image)
	c.AddPod("kube-system", "ebs-csi-controller-0", image, c.Nodes[0])
	c.StorageClasses[0].Parameters = map[string]string{"encrypted": "true", "kmsKeyId": KeyARN(DiskKey)}
}

func claimFails(message string) func(*Stateful) {
	return func(c *Stateful) {
		classOnDiskKey(c)
		claim := c.AddClaim("data", new("gp3"))
		claim.Annotations = map[string]string{"volume.kubernetes.io/selected-node": c.Nodes[0].Name}
		c.AddEvent("PersistentVolumeClaim", claim, "ProvisioningFailed", message)
	}
}

var controllerKeyScenarios = []scenario{
	{
		Name: "Karpenter's role lacks the key", Want: check.Failed, Says: []string{"EC2NodeClass default", "put-role-policy"},
		Build: keyed(karpenterOnDiskKey, controlledBy("karpenter-0")),
	},
	{
		Name: "Karpenter's role has the key", Want: check.Passed,
		Build: keyed(karpenterOnDiskKey, controlledBy("karpenter-0", Allow(volumeActions, KeyARN(DiskKey)))),
	},
	{
		Name: "Karpenter's own disks ask for the default key", Want: check.Failed, Says: []string{"default key of EBS"},
		Build: keyed(func(c *Stateful) { c.AddKarpenter() }, controlledBy("karpenter-0"), EBSDefaults(false, KeyARN(DiskKey))),
	},
	{
		Name:  "the driver's role lacks the key, and a claim waits",
		Want:  check.Failed,
		Says:  []string{"StorageClass gp3", "InvalidVolume.NotFound"},
		Build: keyed(claimFails("Could not create volume: InvalidVolume.NotFound"), controlledBy("ebs-csi-controller-0")),
	},
	{
		Name: "a claim waits for another reason", Want: check.Failed, SaysNot: []string{"VolumeLimitExceeded"},
		Build:         keyed(claimFails("Could not create volume: VolumeLimitExceeded"), controlledBy("ebs-csi-controller-0")),
		AlsoElsewhere: []string{"failure-unexplained"},
	},
	{
		Name: "the driver's policy is not read", Want: check.Undecided,
		Build: keyed(classOnDiskKey, controlledBy("ebs-csi-controller-0"), Without("aws/iam-get-policy-version-controller-*")),
	},
	{
		Name: "a class that nothing asks for", Want: check.Passed,
		Build: keyed(func(c *Stateful) {
			c.AddStorageClass("old", EBSDriver, storagev1.VolumeBindingWaitForFirstConsumer).Parameters = map[string]string{
				"kmsKeyId": DiskKey,
			}
		}, Key(DiskKey, "Disabled")),
	},
	{
		Name:  "one disabled key under a group and a class",
		Want:  check.Failed,
		Says:  []string{"enable-key", "launch and volumes"},
		Build: keyed(func(c *Stateful) { managedWorkers(c); classOnDiskKey(c) }, onDiskKey, Key(DiskKey, "Disabled")),
	},
}

func secretsOnDiskKey(issues ...string) func(*Stateful) {
	return func(c *Stateful) {
		c.Described()["encryptionConfig"] = []Object{
			{"resources": []string{"secrets"}, "provider": Object{"keyArn": KeyARN(DiskKey)}},
		}
		c.Described()["health"] = HealthIssues(issues...)
	}
}

var secretsKeyScenarios = []scenario{
	{Name: "the key of the secrets names nobody", Build: keyed(secretsOnDiskKey()), Want: check.Passed},
	{
		Name: "the key of the secrets is to be deleted",
		Want: check.Failed,
		Says: []string{"cancel-key-deletion", "KmsKeyMarkedForDeletion"},
		Build: keyed(
			secretsOnDiskKey("KmsKeyMarkedForDeletion", "The key is marked for deletion"),
			Key(DiskKey, "PendingDeletion"),
		),
	},
	{
		Name: "EKS's grant is revoked", Want: check.Failed, Says: []string{"was revoked"},
		Build: keyed(secretsOnDiskKey("KmsGrantRevoked", "The grant is revoked")),
	},
}

func TestKeyPoliciesAreNamedBeforeAnyIsRead(t *testing.T) {
	build := keyed(func(c *Stateful) { managedWorkers(c); karpenterOnDiskKey(c) },
		LaunchWith("workers", "alias/disks"), controlledBy("karpenter-0"), Without("aws/kms-*", "aws/iam-*"))
	want := []string{RoleARN("controller"), "arn:aws:kms:" + Region + ":" + Account + ":alias/disks", KeyARN(DiskKey)}
	if got := keyUnusable.Policies(build().Snapshot(t)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
