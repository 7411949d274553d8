# Settings of the thymus service. `thymus serve --help` lists them all.
# After a change, run `systemctl reload thymus`. Anyone can read this file: keys go in thymus.env.

listen: 127.0.0.1:8787
admin-listen: 127.0.0.1:8788

# The base URL that your SDK used before. Without it, Thymus serves only checks and webhooks.
#upstream: https://api.openai.com/v1

# Record decisions without acting on them.
#mode: observe
