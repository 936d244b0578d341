# Fails a pull request whose Terraform plan would break the running cluster.
# Copy it to .github/workflows/, and put in your role, region and cluster.
name: kubeseam
on: pull_request

permissions:
  contents: read
  id-token: write # to assume the IAM role
  security-events: write # to upload SARIF

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: arn:aws:iam::123456789012:role/plan
          aws-region: us-east-1
      - run: aws eks update-kubeconfig --name prod
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false
      - run: |
          terraform init -input=false
          terraform plan -input=false -out tfplan
          terraform show -json tfplan > plan.json

      - id: kubeseam
        uses: kubeseam/kubeseam@main # pin a commit that you have read
        with:
          paths: plan.json
          flags: --live --new-only
          sarif-file: kubeseam.sarif

      # After exit code 2 the report is not whole, and would close alerts that still hold.
      # Code scanning would open alerts for accepted and resolved findings too.
      - id: open
        if: ${{ !cancelled() && contains(fromJSON('["0", "1", "3"]'), steps.kubeseam.outputs.exit-code) }}
        run: jq '.runs[].results |= map(select(.suppressions == [] and .baselineState != "absent"))' kubeseam.sarif > open.sarif
      - if: ${{ !cancelled() && steps.open.outcome == 'success' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: open.sarif
