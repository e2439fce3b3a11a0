from django.db import models


class ModelServer(models.Model):
    """A model that an admin added. Workflows choose it by `name`."""

    name = models.CharField(max_length=80, unique=True)
    preset = models.CharField(max_length=20)
    base_url = models.CharField(max_length=500)
    model = models.CharField(max_length=200)
    encrypted_key = models.TextField(blank=True)
    effort = models.CharField(max_length=20, blank=True, default="")
    is_default = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["is_default"], condition=models.Q(is_default=True), name="one_default_model"
            )
        ]

    def __str__(self) -> str:
        return self.name


class ModelPrice(models.Model):
    """For a million tokens. It goes by the model's name, because the environment's model has no row of its own."""

    name = models.CharField(max_length=200, unique=True)
    sent = models.DecimalField(max_digits=12, decimal_places=6)
    written = models.DecimalField(max_digits=12, decimal_places=6)
    cached = models.DecimalField(max_digits=12, decimal_places=6, null=True)
    is_in_dollars = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name


class ModelAbilities(models.Model):
    """What Test last found, or null where it could not tell. It goes by the model and its address, not by its name."""

    fingerprint = models.CharField(max_length=16, unique=True)
    tools = models.BooleanField(null=True)
    fields = models.BooleanField(null=True)
    pictures = models.BooleanField(null=True)

    def __str__(self) -> str:
        return self.fingerprint


class ModelOutage(models.Model):
    """The run `scout` is retrying a model for all that found it down. It goes by name, as a price does."""

    model = models.CharField(max_length=200)
    scout = models.ForeignKey("workflows.Run", models.CASCADE, related_name="+")
    retries = models.PositiveIntegerField(default=1)
    until = models.DateTimeField()  # when the others stop waiting for word from it
    is_down = models.BooleanField(default=False)  # it has given up

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["model"], condition=models.Q(is_down=False), name="one_scout_for_a_model")
        ]

    def __str__(self) -> str:
        return self.model
