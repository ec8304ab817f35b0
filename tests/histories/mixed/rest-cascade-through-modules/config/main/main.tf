variable "tier" {
  default = "silver"
}

module "service" {
  source = "./modules/service"
  name   = "Shop"
}

locals {
  settings = jsonencode({ service = module.service.record, tier = var.tier, admin = false })
}

module "deploy" {
  source   = "./modules/deploy"
  settings = local.settings
}

data "local_file" "banner" {
  filename   = "${path.module}/banner.txt"
  depends_on = [module.service]
}

resource "terraform_data" "banner" {
  input = data.local_file.banner.content
}

resource "terraform_data" "smoke_test" {
  triggers_replace = module.deploy.id
}

resource "terraform_data" "unrelated" {
  input = "one"
}

output "rollout" {
  value = module.deploy.id
}
