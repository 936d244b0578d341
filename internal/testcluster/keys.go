package testcluster

import (
	"encoding/base64"
	"time"
)

// DiskKey is the id of the key that LockedOut gives the nodes' disks.
const DiskKey = "0f4e8c1a-7b52-4d36-9a10-c3d5e6f70812"

// AutoScalingRole is the ARN of the role as which Auto Scaling launches by default.
var AutoScalingRole = RoleARN("aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling")

// EBSDefaults sets whether the region encrypts every volume, and with which key.
func EBSDefaults(isOn bool, key string) func(*Cluster) {
	return func(c *Cluster) {
		c.Extra["aws/ebs-encryption.json"] = Object{"EbsEncryptionByDefault": isOn}
		c.Extra["aws/ebs-key.json"] = Object{"KmsKeyId": key}
	}
}

// LaunchWith gives the launch template of one of a Stateful's groups a disk. An empty key asks for the region's default.
func LaunchWith(group, key string) func(*Cluster) {
	return func(c *Cluster) {
		ebs := Object{"Encrypted": true, "VolumeSize": 50}
		if key != "" {
			ebs["KmsKeyId"] = key
		}
		data := Object{"BlockDeviceMappings": []Object{{"DeviceName": "/dev/xvda", "Ebs": ebs}}}
		id := ID("lt", group)
		if reply, isManaged := c.Extra["aws/nodegroup-"+group+".json"].(Object); isManaged {
			id = ID("lt", "own "+group) // its Auto Scaling group launches from EKS's copy
			reply["nodegroup"].(Object)["launchTemplate"] = Object{"id": id, "name": group, "version": "1"}
		} else {
			data["InstanceType"] = "m6i.large"
			data["UserData"] = base64.StdEncoding.EncodeToString([]byte("#!/bin/bash\n/etc/eks/bootstrap.sh " + c.Name + "\n"))
		}
		c.Extra["aws/launch-template-"+group+".json"] = Object{"LaunchTemplateVersions": []Object{
			{"LaunchTemplateId": id, "LaunchTemplateName": group, "VersionNumber": 1, "LaunchTemplateData": data},
		}}
	}
}

// LockedOut returns a cluster whose managed group "workers" gets no further node. Its disks have a key with the default policy.
func LockedOut() *Cluster {
	stateful := NewStateful()
	group := stateful.AddManagedGroup("workers", "a", "b", "c")
	group.Launching = 2
	stateful.AddLaunch(group, 2*time.Minute, "Instance became unhealthy while waiting for instance to be in InService state. "+
		"Termination Reason: Client.InvalidKMSKey.InvalidState: The KMS key provided is in an incorrect state")
	c := stateful.Done()
	c.Described()["health"] = HealthIssues()
	c.Extra["aws/addons.json"] = Object{"addons": []string{}}
	c.Extra["aws/fargate-profiles.json"] = Object{"fargateProfileNames": []string{}}
	LaunchWith("workers", KeyARN(DiskKey))(c)
	Key(DiskKey, "Enabled", DeferToIAM())(c)
	EBSDefaults(false, "alias/aws/ebs")(c)
	return c
}
