from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, status
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from linkweb.accounts.queries import current_user
from linkweb.datasets.actions import upload_dataset
from linkweb.datasets.models import Dataset
from linkweb.datasets.queries import datasets_of


class UploadSerializer(serializers.Serializer[Any]):
    file = serializers.FileField()
    id_column = serializers.CharField(
        required=False,
        allow_blank=True,
        help_text='By default a column headed "id". Blank, or without one: row numbers.',
    )


class DatasetSerializer(serializers.ModelSerializer[Dataset]):
    status = serializers.ChoiceField(Dataset.Status.choices)
    error = serializers.CharField(source="job.error", allow_blank=True)
    columns = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Dataset
        fields = ["id", "name", "status", "error", "rows", "columns", "id_column", "sha256"]


class OwnDatasets(generics.GenericAPIView[Dataset]):
    serializer_class = DatasetSerializer
    queryset = Dataset.objects.none()

    def get_queryset(self) -> QuerySet[Dataset]:
        return datasets_of(current_user(self.request))


class DatasetList(OwnDatasets, generics.ListAPIView[Dataset]):
    parser_classes = [MultiPartParser]

    @extend_schema(request=UploadSerializer, responses={201: DatasetSerializer})
    def post(self, request: Request) -> Response:
        """Upload a file. A worker reads it; poll its status."""
        form = UploadSerializer(data=request.data)
        form.is_valid(raise_exception=True)
        dataset = upload_dataset(
            file=form.validated_data["file"],
            id_column=form.validated_data.get("id_column"),
            by=current_user(request),
        )
        return Response(DatasetSerializer(dataset).data, status.HTTP_201_CREATED)


class DatasetDetail(OwnDatasets, generics.RetrieveAPIView[Dataset]):
    """A dataset's status, and why reading failed if it did."""
