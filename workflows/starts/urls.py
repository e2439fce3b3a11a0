from django.urls import path

from workflows.starts.views import chat, form, memories, receipt, share

urlpatterns = [
    path("workflows/<int:workflow_id>/starts/", share.workflow_starts, name="workflow_starts"),
    path("workflows/schedule-times/", share.schedule_times, name="schedule_times"),
    path("workflows/<int:workflow_id>/form/", form.private_form, name="private_form"),
    path("workflows/<int:workflow_id>/chat/", chat.private_chat, name="private_chat"),
    path("form/<slug:key>/", form.shared_form, name="shared_form"),
    path("chat/<slug:key>/", chat.shared_chat, name="shared_chat"),
    path("workflows/<int:workflow_id>/memories/mine/", memories.private_memories, name="private_memories"),
    path("memories/<slug:key>/", memories.shared_memories, name="shared_memories"),
    path("request/<slug:key>/", receipt.receipt, name="receipt"),
    path("request/<slug:key>/answer/", receipt.receipt_answer, name="receipt_answer"),
    path("request/<slug:key>/rating/", receipt.receipt_rating, name="receipt_rating"),
    path("request/<slug:key>/result.<slug:ending>", receipt.receipt_download, name="receipt_download"),
]
